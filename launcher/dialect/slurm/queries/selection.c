#include "launcher/dialect/slurm/queries/selection.h"

#include <string.h>

#include "base/wire.h"
#include "launcher/dialect/slurm/id.h"
#include "launcher/dialect/slurm/queries/facts.h"
#include "launcher/dialect/slurm/queries/times.h"
#include "launcher/pool/commands/filter.h"
#include "launcher/pool/commands/moment.h"
#include "launcher/pool/protocol.h"

/* Applies one of Muster's own options. */
static int choose(struct selection *selection, const char *name, const char *value,
                  struct error *error)
{
    const struct option_row *row = filter_option_rows;

    if (!value)
        return 0;
    while (!row->name || strcmp(row->name, name) != 0)
        row++;
    strv_addf(&selection->words, "--%s%s%s", name, row->argument ? "=" : "", value);
    return row->apply(selection->filter, value, error);
}

static int choose_id(struct selection *selection, const char *text, struct error *error)
{
    char *id = slurm_id_to_pool(text);
    char *dot = strchrnul(id, '.');
    char *throttle = strchr(id, '%');

    json_object_set_new_nocheck(selection->named, id, json_true());
    if (strcmp(dot, ".batch") == 0)
        *dot = '\0';
    if (throttle && strcmp(throttle + 1 + strspn(throttle + 1, "0123456789"), "]") == 0)
        memcpy(throttle, "]", sizeof "]");
    int result = choose(selection, "jobs", id, error);
    free(id);
    return result < 0 ? error_set(error, "Invalid job id: %s", text) : 0;
}

/* A comma between brackets belongs to an array's indexes. */
static int choose_ids(struct selection *selection, const char *list, struct error *error)
{
    int result = list && !list[strspn(list, ", \n")] ? error_set(error, "a job id is empty") : 0;

    while (result == 0 && list && *(list += strspn(list, ", \n"))) {
        size_t length = strcspn(list, ", \n[");

        if (list[length] == '[') {
            length += strcspn(list + length, "]");
            length += strcspn(list + length, ", \n");
        }
        char *id = xstrndup(list, length);
        result = choose_id(selection, id, error);
        free(id);
        list += length;
    }
    return result;
}

static int choose_states(struct selection *selection, const char *list, struct error *error)
{
    struct strv states = {0};
    int result = list ? facts_read_states(list, &states, error) : 0;
    char *joined = strv_join(&states, ",");

    selection->is_empty = list && states.count == 0;
    if (result == 0 && states.count > 0)
        result = choose(selection, "state", joined, error);
    free(joined);
    strv_release(&states);
    return result;
}

static int choose_time(struct selection *selection, struct query *query, const char *key)
{
    const char *text = query_get(query, key);
    double moment;

    if (!text)
        return 0;
    if (times_parse(text, moment_now(), &moment, &query->error) < 0)
        return -1;
    char *spelt = times_spell(moment);
    strv_addf(&selection->words, "--%s=%s", key, spelt);
    free(spelt);
    return json_object_set_new(selection->filter, key, json_real(moment));
}

int selection_read(struct selection *selection, struct query *query, const char *command)
{
    static const char *const plain[] = {"name", "partition", "hosts", "users", "accounts"};
    struct error *error = &query->error;

    *selection = (struct selection){json_object(), json_object()};
    strv_add(&selection->words, command);
    if (query_get(query, "me"))
        json_object_del(query->options, "users");
    for (size_t i = 0; i < query->words.count; i++)
        if (choose_ids(selection, query->words.items[i], error) < 0)
            return -1;
    for (size_t i = 0; i < LENGTH(plain); i++)
        if (choose(selection, plain[i], query_get(query, plain[i]), error) < 0)
            return -1;
    if (query_get(query, "me") && choose(selection, "me", "", error) < 0)
        return -1;
    return choose_ids(selection, query_get(query, "jobs"), error) < 0 ||
                   choose_states(selection, query_get(query, "state"), error) < 0 ||
                   choose_time(selection, query, "since") < 0 ||
                   choose_time(selection, query, "until") < 0
               ? -1
               : 0;
}

void selection_release(struct selection *selection)
{
    json_decref(selection->filter);
    json_decref(selection->named);
    strv_release(&selection->words);
}

bool selection_allows(const struct selection *selection, const char *key, const char *text)
{
    const json_t *list = json_object_get(selection->filter, key);

    for (size_t i = 0; i < json_array_size(list); i++)
        if (strcmp(json_string_value(json_array_get(list, i)), text) == 0)
            return true;
    return !list;
}

/* Whether the job or its array was named, with this behind it. */
static bool names_job(const struct selection *selection, const char *id, const char *suffix)
{
    char *job = xasprintf("%.*s%s", (int)strcspn(id, "."), id, suffix);
    char *array = xasprintf("%.*s%s", (int)strcspn(id, "._"), id, suffix);
    bool is_named =
        json_object_get(selection->named, job) || json_object_get(selection->named, array);

    free(array);
    free(job);
    return is_named;
}

bool selection_wants_only_batch(const struct selection *selection, const char *id)
{
    return names_job(selection, id, ".batch") && !names_job(selection, id, "") &&
           !json_object_get(selection->named, id);
}

struct tour {
    void (*take)(void *context, json_t *row);
    void *context;
    json_t *running;
    json_t *seen; /* IDs as keys, since a job may end between the two listings; or NULL */
};

static void take_live(void *context, json_t *row)
{
    struct tour *tour = context;

    json_object_set_new(tour->seen, wire_name(row, "id"), json_true());
    if (facts_is(row, "pending"))
        tour->take(tour->context, row);
    else
        json_array_append(tour->running, row);
}

static void take_ended(void *context, json_t *row)
{
    struct tour *tour = context;

    if (!json_object_get(tour->seen, wire_name(row, "id")))
        tour->take(tour->context, row);
}

static json_t *lately(json_t *filter)
{
    json_object_set_new(filter, "since", json_real(moment_now() - SELECTION_RECENT_SECONDS));
    return filter;
}

/* Leaves only the states in which jobs end, and says whether there are any. */
static bool keep_ends(const struct selection *selection, json_t *filter)
{
    json_t *states = json_array();

    for (const struct job_state *state = facts_states; state->own; state++)
        if (state->is_end && selection_allows(selection, "states", state->own))
            json_array_append_new(states, json_string(state->own));
    json_object_set_new(filter, "states", states);
    return json_array_size(states) > 0;
}

int selection_list(const struct selection *selection, struct query *query, bool with_ended,
                   void (*take)(void *context, json_t *row), void *context)
{
    if (selection->is_empty)
        return 0;
    json_t *ended = lately(json_copy(selection->filter));
    with_ended = with_ended && keep_ends(selection, ended);
    struct tour tour = {take, context, json_array(), with_ended ? json_object() : NULL};
    int result = query_list(query, POOL_QUEUE, json_incref(selection->filter), take_live, &tour);

    for (size_t i = 0; i < json_array_size(tour.running); i++)
        take(context, json_array_get(tour.running, i));
    if (result == 0 && with_ended)
        result = query_list(query, POOL_ACCT, json_incref(ended), take_ended, &tour);
    json_decref(tour.running);
    json_decref(tour.seen);
    json_decref(ended);
    return result;
}

int selection_check_ids(const struct selection *selection, struct query *query)
{
    json_t *rows = query_gather(
        query, POOL_ACCT,
        lately(json_pack("{sO si}", "ids", json_object_get(selection->filter, "ids"), "limit", 1)));
    int result = !rows                   ? -1
                 : json_array_size(rows) ? 0
                                         : error_set(&query->error, "Invalid job id specified");

    json_decref(rows);
    return result;
}
