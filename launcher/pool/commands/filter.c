#include "launcher/pool/commands/filter.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/hostrange.h"
#include "base/quantity.h"
#include "base/wire.h"
#include "launcher/pool/clusters.h"
#include "launcher/pool/commands/client.h"
#include "launcher/pool/commands/moment.h"

/* Takes the items. An empty list is refused, since it would choose every job. */
static int add_items(json_t *filter, const char *key, struct strv *items, struct error *error)
{
    json_t *list = wire_from_strv(items);
    bool is_empty = items->count == 0;

    if (json_array_extend(json_object_get(filter, key), list) < 0)
        json_object_set(filter, key, list);
    json_decref(list);
    strv_release(items);
    return is_empty ? error_set(error, "the list of %s is empty", key) : 0;
}

static bool is_id(const char *text)
{
    for (const char *separators = "_.";; text++) {
        size_t digits = strspn(text, "0123456789");

        if (digits == 0 || digits > 18)
            return false;
        if (!*(text += digits))
            return true;
        if (!(separators = strchr(separators, *text)))
            return false;
        separators++;
    }
}

static int set_ids(void *filter, const char *value, struct error *error)
{
    struct strv ids = {0};
    /* Tasks with a stride, as listings print them, are for the pool to read. */
    bool has_stride = strstr(value, "_[") && strchr(value, ':');
    int result = has_stride ? 0 : hostrange_expand(value, &ids, error);

    for (size_t i = 0; result == 0 && i < ids.count; i++)
        if (!is_id(ids.items[i]))
            result = -1;
    if (has_stride)
        strv_add(&ids, value);
    if (result == 0)
        return add_items(filter, "ids", &ids, error);
    strv_release(&ids);
    return error_set(error, "'%s' is not a job's ID, such as 12, 12_3 or 12_[1-5]", value);
}

int filter_parse(const struct option_table *table, const struct option_group *groups, int argc,
                 char **argv, json_t *filter, struct error *error)
{
    struct strv words = {0};
    int result = client_parse(table, groups, argc, argv, &words, error);

    for (size_t i = 0; result == 0 && i < words.count; i++)
        result = set_ids(filter, words.items[i], error);
    strv_release(&words);
    return result;
}

static const char *find_state(const char *word)
{
    static const char *const states[][2] = {
        {"pending", "PD"},   {"running", "R"},  {"completed", "CD"},      {"failed", "F"},
        {"cancelled", "CA"}, {"timeout", "TO"}, {"out_of_memory", "OOM"}, {"node_failed", "NF"}};

    for (size_t i = 0; i < LENGTH(states); i++)
        if (strcasecmp(word, states[i][0]) == 0 || strcasecmp(word, states[i][1]) == 0)
            return states[i][0];
    return NULL;
}

static int set_states(void *filter, const char *value, struct error *error)
{
    struct strv words = {0};
    struct strv states = {0};

    strv_split(&words, value, ",");
    while (states.count < words.count && find_state(words.items[states.count]))
        strv_add(&states, find_state(words.items[states.count]));
    const char *unknown = states.count < words.count ? words.items[states.count] : NULL;
    int result = add_items(filter, "states", &states, error);

    if (unknown)
        result = error_set(error,
                           "'%s' is none of pending, running, completed, failed, cancelled, "
                           "timeout, out_of_memory and node_failed",
                           unknown);
    strv_release(&words);
    return result;
}

/* A name may have a comma itself, so the whole counts too. */
static int set_names(void *filter, const char *value, struct error *error)
{
    struct strv names = {0};

    strv_split(&names, value, ",");
    if (strchr(value, ','))
        strv_add(&names, value);
    return add_items(filter, "names", &names, error);
}

static int add_words(json_t *filter, const char *key, const char *value, struct error *error)
{
    struct strv names = {0};

    strv_split(&names, value, ",");
    return add_items(filter, key, &names, error);
}

static int set_partitions(void *filter, const char *value, struct error *error)
{
    return add_words(filter, "partitions", value, error);
}

int filter_add_users(void *body, const char *value, struct error *error)
{
    return add_words(body, "users", value, error);
}

int filter_add_groups(void *body, const char *value, struct error *error)
{
    return add_words(body, "groups", value, error);
}

static int set_me(void *filter, const char *value, struct error *error)
{
    struct strv uid = {0};

    strv_addf(&uid, "%u", geteuid());
    return add_items(filter, "users", &uid, error);
}

static int set_accounts(void *filter, const char *value, struct error *error)
{
    return add_words(filter, "accounts", value, error);
}

static int set_nodes(void *filter, const char *value, struct error *error)
{
    struct strv names = {0};

    if (hostrange_expand(value, &names, error) == 0)
        return add_items(filter, "nodes", &names, error);
    strv_release(&names);
    return -1;
}

static int set_moment(json_t *filter, const char *key, const char *value, struct error *error)
{
    double moment;

    return moment_parse(value, moment_now(), &moment, error) < 0
               ? -1
               : json_object_set_new(filter, key, json_real(moment));
}

static int set_since(void *filter, const char *value, struct error *error)
{
    return set_moment(filter, "since", value, error);
}

static int set_until(void *filter, const char *value, struct error *error)
{
    return set_moment(filter, "until", value, error);
}

static int set_limit(void *filter, const char *value, struct error *error)
{
    int limit;

    return quantity_parse_int(value, 1, INT_MAX, &limit, error) < 0
               ? -1
               : json_object_set_new(filter, "limit", json_integer(limit));
}

const struct option_row filter_option_rows[] = {
    {.help = "Which jobs"},
    {"clusters", 'M', "LIST", "those of these clusters, or of all", clusters_set},
    {"cluster", 0, "LIST", NULL, clusters_set},
    {"jobs", 'j', "IDS", "those with these IDs", set_ids},
    {"state", 't', "LIST", "those in these states, such as pending or failed", set_states},
    {"states", 0, "LIST", NULL, set_states},
    {"name", 'n', "LIST", "those with these names", set_names},
    {"job-name", 'J', "LIST", NULL, set_names},
    {"partition", 'p', "LIST", "those in these partitions", set_partitions},
    {"user", 'u', "LIST", "those of these users", filter_add_users},
    {"users", 0, "LIST", NULL, filter_add_users},
    {"me", 0, NULL, "your own", set_me},
    {"account", 'A', "LIST", "those of these accounts", set_accounts},
    {"accounts", 0, "LIST", NULL, set_accounts},
    {"hosts", 'w', "LIST", "those on these nodes", set_nodes},
    {"nodelist", 0, "LIST", NULL, set_nodes},
    {0},
};

const struct option_row filter_listing_rows[] = {
    {"since", 'S', "TIME", "those since TIME, such as today or now-2h", set_since},
    {"until", 'E', "TIME", "those until TIME", set_until},
    {"limit", 0, "N", "at most N", set_limit},
    {.help = "Output"},
    {0},
};
