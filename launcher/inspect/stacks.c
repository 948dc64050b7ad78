/* muster stacks */

#include "launcher/commands/commands.h"
#include "launcher/inspect/calltree.h"
#include "launcher/inspect/visit.h"
#include "launcher/pool/commands/client.h"

#define PATIENCE 10.0

struct stacks_options {
    char *ranks;
    bool threads;
    bool json;
};

OPTION_TEXT(set_ranks, stacks_options, ranks)
OPTION_SWITCH(set_threads, stacks_options, threads, true)
OPTION_SWITCH(set_json, stacks_options, json, true)

static const struct option_row rows[] = {
    {"ranks", 'r', "LIST", "only these, such as 0-3,8", set_ranks},
    {"threads", 0, NULL, "every thread, not only each rank's first", set_threads},
    {"json", 0, NULL, "print each distinct stack as JSON", set_json},
    {0},
};

static const struct option_table table = {
    "muster stacks [OPTIONS] [JOB]",
    "Shows where a job's ranks are, as one tree of calls. The job runs on.",
};

static void print_json(const struct launch *launch, json_t *answer)
{
    json_t *unread = json_array();
    const char *why;
    json_t *ranks;

    json_object_foreach (json_object_get(answer, "unread"), why, ranks) {
        json_array_append_new(unread, json_pack("{sO ss}", "ranks", ranks, "why", why));
    }
    json_t *all = json_pack("{ss so so}", "job", launch_id(launch), "stacks",
                            calltree_list(json_object_get(answer, "stacks")), "unread", unread);
    json_dumpf(all, stdout, JSON_ENSURE_ASCII);
    putchar('\n');
    json_decref(all);
}

static void print_tree(const json_t *answer)
{
    struct strv lines = {0};

    calltree_draw(json_object_get(answer, "stacks"), &lines);
    for (size_t i = 0; i < lines.count; i++)
        puts(lines.items[i]);
    strv_release(&lines);
}

static int show(const struct visit_options *where, const struct stacks_options *options)
{
    struct error error;
    struct visit *visit = visit_open(where, &error);
    struct launch *launch = visit ? visit_only_launch(visit, &error) : NULL;
    json_t *question = json_pack("{ss sb}", "what", "stacks", "threads", options->threads);
    json_t *answer = launch && launch_choose_ranks(launch, options->ranks, question, &error) == 0
                         ? launch_ask(launch, json_incref(question), &error)
                         : NULL;

    if (answer && options->json)
        print_json(launch, answer);
    else if (answer)
        print_tree(answer);
    int status = answer ? visit_report_unread(answer, "no stack of") : client_fail(&error);
    json_decref(answer);
    json_decref(question);
    visit_close(visit);
    return status;
}

int command_stacks(int argc, char **argv)
{
    struct visit_options where = {.patience = PATIENCE};
    struct stacks_options options = {0};
    struct error error;
    int result = visit_parse(&table, (struct option_group[]){{rows, &options}, {0}}, argc, argv, 0,
                             NULL, &where, &error);
    int status = result < 0 ? options_status(result, argv[0], &error) : show(&where, &options);

    free(options.ranks);
    free(where.job);
    return status;
}
