#include "launcher/dialect/slurm/queries/changes.h"

#include <limits.h>
#include <string.h>

#include "base/quantity.h"
#include "base/wire.h"
#include "launcher/dialect/slurm/queries/times.h"
#include "launcher/pool/commands/moment.h"
#include "launcher/pool/protocol.h"

enum {
    LATE_SECONDS = 60 /* by which a start may have passed, since people type whole minutes */
};

/* Puts each word among the query's options, under the first of the keys that begins as it does. */
static int read_settings(struct query *query, char *const *words, const char *const *keys)
{
    for (; *words; words++) {
        int length = (int)strcspn(*words, "=");
        const char *const *key = keys;

        while (*key && strncasecmp(*key, *words, (size_t)length) != 0)
            key++;
        if (!*key || length == 0)
            return error_set(&query->error, "%.*s is not supported here", length, *words);
        if (!(*words)[length] || !(*words)[length + 1])
            return error_set(&query->error, "%s needs a value", *key);
        query_put(query, *key, *words + length + 1);
    }
    return 0;
}

static bool is_any(const char *word, const char *one, const char *other)
{
    return strcasecmp(word, one) == 0 || strcasecmp(word, other) == 0;
}

int changes_update(struct query *query, char *const *words)
{
    if (read_settings(query, words, (const char *[]){"NodeName", "State", "Reason", NULL}) < 0)
        return -1;
    const char *hosts = query_get(query, "NodeName");
    const char *state = query_get(query, "State");
    const char *why = query_get(query, "Reason");

    if (!hosts || !state)
        return error_set(&query->error, "update needs NodeName and State");
    bool drains = strcasecmp(state, "drain") == 0;
    if (!drains && !is_any(state, "resume", "undrain") && strcasecmp(state, "idle") != 0)
        return error_set(&query->error, "State=%s is not supported; use DRAIN or RESUME", state);
    if (drains && !why)
        return error_set(&query->error, "State=DRAIN needs a Reason");
    char *action = drains ? "drain" : "resume";
    if (query_explains(query, (char *[]){"nodes", action, (char *)hosts, drains ? "--reason" : NULL,
                                         (char *)why, NULL}))
        return 0;
    return query_order(query, POOL_CHANGE_NODES,
                       json_pack("{ss so so*}", "action", action, "hosts", wire_from_text(hosts),
                                 "why", drains ? wire_from_text(why) : NULL));
}

static int read_period(struct query *query, json_t *body, struct strv *line)
{
    struct error *error = &query->error;
    const char *from = query_get(query, "StartTime");
    const char *until = query_get(query, "EndTime");
    const char *length = query_get(query, "Duration");
    double now = moment_now();
    double start = now;
    double end = 0;
    double seconds = 0;

    if ((from && times_parse(from, now, &start, error) < 0) ||
        (until && times_parse(until, now, &end, error) < 0) ||
        (length && quantity_parse_time_limit(length, &seconds, error) < 0))
        return -1;
    if (start < now - LATE_SECONDS)
        return error_set(error, "%s is in the past", from);
    if (!until == !length || (until ? seconds = end - start : seconds) <= 0)
        return error_set(error, "a reservation needs one end, by Duration or EndTime");
    char *spelt = times_spell(start);
    strv_addf(line, "--start=%s", start > now ? spelt : "now");
    strv_addf(line, "--duration=%.0fs", seconds);
    free(spelt);
    return json_object_update_new(
        body, json_pack("{sf sf}", "start_time", start > now ? start : 0, "duration", seconds));
}

/* Slurm's key, the pool's, Muster's option, and whether it is a text, a count or a list. */
static const struct term {
    const char *key;
    const char *own;
    const char *option;
    json_type type;
} terms[] = {
    {"ReservationName", "name", "name", JSON_STRING}, {"Nodes", "hosts", "hosts", JSON_STRING},
    {"NodeCnt", "node_count", "nodes", JSON_INTEGER}, {"CoreCnt", "cores", "cores", JSON_INTEGER},
    {"Users", "users", "users", JSON_ARRAY},          {"Groups", "groups", "groups", JSON_ARRAY},
};

static int read_term(struct query *query, const struct term *term, json_t *body, struct strv *line)
{
    const char *text = query_get(query, term->key);
    struct strv names = {0};
    int count = 0;

    if (!text)
        return 0;
    if (term->type == JSON_INTEGER &&
        quantity_parse_int(text, 1, INT_MAX, &count, &query->error) < 0)
        return error_set(&query->error, "%s: %s", term->key, query->error.text);
    strv_addf(line, "--%s=%s", term->option, text);
    strv_split(&names, text, ",");
    json_object_set_new(body, term->own,
                        term->type == JSON_ARRAY ? wire_from_strv(&names)
                        : count                  ? json_integer(count)
                                                 : wire_from_text(text));
    strv_release(&names);
    return 0;
}

/* For Nodes=ALL. */
static int count_all_nodes(struct query *query)
{
    json_t *status = query_ask(query, POOL_STATUS, json_object());

    json_object_del(query->options, "Nodes");
    json_object_set_new(query->options, "NodeCnt", json_sprintf("%d", wire_int(status, "nodes")));
    json_decref(status);
    return status ? 0 : -1;
}

static int read_reservation(struct query *query, char *const *words, json_t *body,
                            struct strv *line)
{
    if (read_settings(query, words + (*words && !strchr(*words, '=')),
                      (const char *[]){"ReservationName", "StartTime", "EndTime", "Duration",
                                       "Nodes", "NodeCnt", "CoreCnt", "Users", "Groups", NULL}) < 0)
        return -1;
    const char *nodes = query_get(query, "Nodes");
    if (!nodes && !query_get(query, "NodeCnt") && !query_get(query, "CoreCnt"))
        return error_set(&query->error, "say what to reserve: Nodes, NodeCnt or CoreCnt");
    if (nodes && strcasecmp(nodes, "all") == 0 && count_all_nodes(query) < 0)
        return -1;
    for (size_t i = 0; i < LENGTH(terms); i++)
        if (read_term(query, &terms[i], body, line) < 0)
            return -1;
    return read_period(query, body, line);
}

int changes_create(struct query *query, char *const *words)
{
    if (*words && !strchr(*words, '=') && strncasecmp("reservation", *words, strlen(*words)) != 0)
        return error_set(&query->error, "create %s is not supported", *words);
    json_t *body = json_object();
    struct strv line = {0};

    strv_add_all(&line, (char *[]){"reserve", "create", NULL});
    int result = read_reservation(query, words, body, &line);
    if (result == 0 && !query_explains(query, line.items)) {
        json_t *row = query_ask(query, POOL_RESERVE, json_incref(body));
        char *name = field_text(&(struct field){.key = "name"}, row, 0);

        if (row)
            printf("Reservation created: %s\n", name);
        result = row ? 0 : -1;
        free(name);
        json_decref(row);
    }
    strv_release(&line);
    json_decref(body);
    return result;
}

int changes_delete(struct query *query, char *const *words)
{
    bool is_apart = *words && words[1] && !words[2] && !strchr(*words, '=');
    char *joined = is_apart ? xasprintf("%s=%s", words[0], words[1]) : NULL;
    int result = read_settings(query, joined ? (char *[]){joined, NULL} : words,
                               (const char *[]){"ReservationName", NULL});
    const char *name = query_get(query, "ReservationName");

    free(joined);
    if (result < 0 || !name)
        return result < 0 ? -1 : error_set(&query->error, "delete needs ReservationName");
    if (query_explains(query, (char *[]){"reserve", "delete", (char *)name, NULL}))
        return 0;
    return query_order(query, POOL_UNRESERVE, json_pack("{so}", "name", wire_from_text(name)));
}
