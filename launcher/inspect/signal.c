/* muster signal */

#include <string.h>

#include "base/quantity.h"
#include "launcher/commands/commands.h"
#include "launcher/inspect/visit.h"
#include "launcher/pool/commands/client.h"

static const struct option_table table = {
    "muster signal [OPTIONS] SIGNAL [RANKS]",
    "Signals ranks of a running job, such as: muster signal USR1 0-3,8\n"
    "Without RANKS it signals all.",
};

static int send_to(const struct visit_options *where, int number, const char *ranks)
{
    struct error error;
    struct visit *visit = visit_open(where, &error);
    struct launch *launch = visit ? visit_only_launch(visit, &error) : NULL;
    json_t *question = json_pack("{ss so}", "what", "signal", "signal",
                                 sigabbrev_np(number) ? json_string(sigabbrev_np(number))
                                                      : json_sprintf("%d", number));
    json_t *answer = launch && launch_choose_ranks(launch, ranks, question, &error) == 0
                         ? launch_ask(launch, json_incref(question), &error)
                         : NULL;
    json_t *unread = json_object_get(answer, "unread");

    if (!ranks)
        json_object_del(unread, "ended");
    visit_report_unread(answer, "not known to have reached");
    int status = answer ? json_object_size(unread) > 0 : client_fail(&error);
    json_decref(answer);
    json_decref(question);
    visit_close(visit);
    return status;
}

int command_signal(int argc, char **argv)
{
    struct visit_options where = {.patience = VISIT_PATIENCE};
    struct strv words = {0};
    struct error error;
    int number = 0;
    int result =
        visit_parse(&table, &(struct option_group){0}, argc, argv, 2, &words, &where, &error);

    if (result == 0)
        result = words.count ? quantity_parse_signal(words.items[0], &number, &error)
                             : error_set(&error, "which signal?");
    int status = result < 0 ? options_status(result, argv[0], &error)
                            : send_to(&where, number, words.count > 1 ? words.items[1] : NULL);
    strv_release(&words);
    free(where.job);
    return status;
}
