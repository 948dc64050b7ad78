#include "launcher/pool/clusters.h"

#include <string.h>

#include "base/wire.h"
#include "launcher/pool/canvass.h"
#include "launcher/pool/commands/cell.h"
#include "launcher/pool/link.h"

bool clusters_split(const char *list, struct strv *names)
{
    struct strv words = {0};
    bool is_all = false;

    strv_split(&words, list, ", \t\r\n");
    for (size_t i = 0; i < words.count; i++)
        is_all |= strcasecmp(words.items[i], "all") == 0;
    for (size_t i = 0; !is_all && i < words.count; i++)
        if (!strv_contains(names, words.items[i]))
            strv_add(names, words.items[i]);
    strv_release(&words);
    return is_all;
}

bool clusters_leave_home(const char *list)
{
    const char *home = getenv(SITE_HOME_VARIABLE);
    struct strv names = {0};

    clusters_split(list, &names);
    bool leaves = home && names.count > 0 && !strv_contains(&names, home);
    strv_release(&names);
    return leaves;
}

bool clusters_are_several(void)
{
    struct strv names = {0};
    const char *pool = getenv(POOL_VARIABLE);
    bool is_all = clusters_split(getenv(SITE_CLUSTER_VARIABLE), &names);

    if (is_all)
        charter_list(&names);
    bool are_several = names.count > (is_all ? 0 : 1) && !(pool && strcmp(pool, "none") == 0);
    strv_release(&names);
    return are_several;
}

void clusters_enter(const char *name)
{
    setenv(SITE_CLUSTER_VARIABLE, name, 1);
}

int clusters_choose(const char *list, struct error *error)
{
    struct strv names = {0};
    const char *pool = getenv(POOL_VARIABLE);
    bool is_empty = !clusters_split(list, &names) && names.count == 0;

    strv_release(&names);
    if (is_empty)
        return error_set(error, "the list names no cluster");
    if (pool && strcmp(pool, "none") == 0)
        unsetenv(POOL_VARIABLE);
    clusters_enter(list);
    return 0;
}

int clusters_set(void *target, const char *value, struct error *error)
{
    return clusters_choose(value, error);
}

const struct option_row clusters_option_rows[] = {
    {"clusters", 'M', "LIST", "of these clusters, or of all", clusters_set},
    {"cluster", 0, "LIST", NULL, clusters_set},
    {0},
};

static json_t *ask_chosen(int type, json_t *body, struct error *error)
{
    struct strv names = {0};

    clusters_split(getenv(SITE_CLUSTER_VARIABLE), &names);
    json_t *answers = canvass_ask(&names, type, body, error);
    strv_release(&names);
    return answers;
}

static void report(const char *name, const char *why)
{
    char *text = cell_tame(why);

    fflush(stdout);
    fprintf(stderr, "muster: skipping %s: %s\n", name, text);
    free(text);
}

/* The reply, or NULL after a report. */
static const json_t *read_answer(const json_t *answer)
{
    char *why = wire_to_text(json_object_get(answer, "error"));

    if (why)
        report(wire_name(answer, "name"), why);
    free(why);
    return json_object_get(answer, "reply");
}

/* Negative if the one is better. A start that is unknown is the latest, and estimates are made at
 * slightly different times. */
static int compare_estimates(const json_t *one, const json_t *other)
{
    int unknown =
        json_is_null(json_object_get(one, "wait")) - json_is_null(json_object_get(other, "wait"));
    double later = wire_real(one, "wait") - wire_real(other, "wait");

    return unknown        ? unknown
           : later < -0.5 ? -1
           : later > 0.5  ? 1
                          : wire_int(one, "pending") - wire_int(other, "pending");
}

int clusters_pick(json_t *body, struct error *error)
{
    if (!clusters_are_several()) {
        json_decref(body);
        return 0;
    }
    json_t *answers = ask_chosen(POOL_ESTIMATE, body, error);
    char *usual = charter_default_name();
    const json_t *best = NULL;

    for (size_t i = 0; i < json_array_size(answers); i++) {
        const json_t *answer = json_array_get(answers, i);
        const json_t *estimate = read_answer(answer);
        int order = !estimate ? 1
                    : !best   ? -1
                              : compare_estimates(estimate, json_object_get(best, "reply"));

        if (order < 0 || (order == 0 && usual && strcmp(wire_name(answer, "name"), usual) == 0))
            best = answer;
    }
    if (best)
        clusters_enter(wire_name(best, "name"));
    else if (answers)
        error_set(error, "none of the clusters can take the job");
    free(usual);
    json_decref(answers);
    return best ? 0 : -1;
}

json_t *clusters_call(struct error *error)
{
    return ask_chosen(POOL_STATUS, json_object(), error);
}

int clusters_tour(const json_t *answers, clusters_visit_fn *visit, clusters_visit_fn *stand_in,
                  void *context, struct error *error)
{
    const char *chosen = getenv(SITE_CLUSTER_VARIABLE);
    char *choice = xstrdup(chosen ? chosen : "");
    struct strv skipped = {0};

    for (size_t i = 0; i < json_array_size(answers); i++) {
        const char *name = wire_name(json_array_get(answers, i), "name");
        const json_t *status = read_answer(json_array_get(answers, i));
        clusters_visit_fn *call = status ? visit : stand_in;

        clusters_enter(name);
        bool has_failed = call && call(context, name, status, error) < 0;
        if (has_failed)
            report(name, error->text);
        if (has_failed || !status)
            strv_add(&skipped, name);
    }
    clusters_enter(choice);
    char *list = strv_join(&skipped, ", ");
    int result = *list ? error_set(error, "the result is incomplete, without %s", list) : 0;
    free(list);
    strv_release(&skipped);
    free(choice);
    return result;
}

int clusters_each(clusters_visit_fn *visit, void *context, struct error *error)
{
    if (!clusters_are_several())
        return visit(context, NULL, NULL, error);
    json_t *answers = clusters_call(error);
    int result = answers ? clusters_tour(answers, visit, NULL, context, error) : -1;

    json_decref(answers);
    return result;
}
