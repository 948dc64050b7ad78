/* muster reserve */

#include <string.h>

#include "base/hostrange.h"
#include "base/quantity.h"
#include "base/rankmap.h"
#include "base/wire.h"
#include "launcher/commands/commands.h"
#include "launcher/pool/clusters.h"
#include "launcher/pool/commands/client.h"
#include "launcher/pool/commands/filter.h"
#include "launcher/pool/commands/listing.h"
#include "launcher/pool/commands/moment.h"

enum {
    LATE_SECONDS = 60 /* by which a start may have passed, since people type whole minutes */
};

static int set_name(void *body, const char *value, struct error *error)
{
    return *value ? json_object_set_new(body, "name", wire_from_text(value))
                  : error_set(error, "the name is empty");
}

static int set_start(void *body, const char *value, struct error *error)
{
    double now = moment_now();
    double start;

    if (moment_parse(value, now, &start, error) < 0)
        return -1;
    if (start < now - LATE_SECONDS)
        return error_set(error, "%s is in the past", value);
    return json_object_set_new(body, "start_time", json_real(start > now ? start : 0));
}

static int set_duration(void *body, const char *value, struct error *error)
{
    double seconds;

    if (quantity_parse_time_limit(value, &seconds, error) < 0)
        return -1;
    return seconds > 0 ? json_object_set_new(body, "duration", json_real(seconds))
                       : error_set(error, "a reservation needs an end");
}

static int set_count(json_t *body, const char *key, const char *value, int most,
                     struct error *error)
{
    int count;

    return quantity_parse_int(value, 1, most, &count, error) < 0
               ? -1
               : json_object_set_new(body, key, json_integer(count));
}

static int set_cores(void *body, const char *value, struct error *error)
{
    return set_count(body, "cores", value, RANKMAP_MAX_RANKS, error);
}

static int set_nodes(void *body, const char *value, struct error *error)
{
    return set_count(body, "node_count", value, HOSTRANGE_MAX_NAMES, error);
}

static int set_hosts(void *body, const char *value, struct error *error)
{
    return *value ? json_object_set_new(body, "hosts", wire_from_text(value))
                  : error_set(error, "the list names no host");
}

static const struct option_table table = {
    "muster reserve create [NAME] --duration=LIMIT [OPTIONS]\n"
    "       muster reserve [list] [--json]\n"
    "       muster reserve delete NAME...",
    "Keeps cores, or whole nodes, for the jobs that ask with --reservation=NAME.\n",
    (const struct option_row[]){
        {.help = "For create"},
        {"name", 0, "NAME", NULL, set_name},
        {"start", 0, "TIME", "now (the default), now+1h or 2030-01-31T14:00", set_start},
        {"duration", 0, "LIMIT", "MINUTES, [D-]H:M:S, or such as 2h", set_duration},
        {"cores", 0, "N", "so many in all; without it, whole nodes", set_cores},
        {"nodes", 'N', "N", "on so many nodes", set_nodes},
        {"hosts", 'w', "LIST", "on these nodes", set_hosts},
        {"users", 'u', "LIST", "only for these users", filter_add_users},
        {"groups", 0, "LIST", "only for the members of these groups", filter_add_groups},
        {.help = "Output"},
        {0},
    },
};

static const struct column columns[] = {
    {"NAME", "name"},
    {"START", "start_time", CELL_TIME},
    {"END", "end_time", CELL_TIME},
    {"CORES", "cores", CELL_NUMBER},
    {"WHOLE NODES", "whole"},
    {"USERS", "users"},
    {"GROUPS", "groups"},
    {"NODES", "nodes"},
    {0},
};

static int check_creation(const struct strv *words, json_t *body, struct error *error)
{
    if (words->count > (json_object_get(body, "name") ? 1 : 2))
        return error_set(error, "unexpected word '%s'", words->items[words->count - 1]);
    if (!json_object_get(body, "duration"))
        return error_set(error, "a reservation needs --duration");
    if (!json_object_get(body, "cores") && !json_object_get(body, "node_count") &&
        !json_object_get(body, "hosts"))
        return error_set(error, "say what to reserve: --cores, --nodes or --hosts");
    return words->count == 2 ? set_name(body, words->items[1], error) : 0;
}

/* A name that was given as an option joins the words of `delete`. */
static int check(const char *action, struct strv *words, json_t *body, struct error *error)
{
    if (strcmp(action, "create") == 0)
        return check_creation(words, body, error);
    if (strcmp(action, "delete") == 0) {
        if (json_object_get(body, "name"))
            strv_adopt(words, wire_text(body, "name"));
        json_object_del(body, "name");
        if (words->count < 2)
            return error_set(error, "delete needs a reservation's name");
    } else if (strcmp(action, "list") != 0) {
        return error_set(error, "'%s' is none of create, list and delete", action);
    } else if (words->count > 1) {
        return error_set(error, "unexpected word '%s'", words->items[1]);
    }
    return json_object_size(body) ? error_set(error, "these options are for 'reserve create'") : 0;
}

static int create(json_t *body, const struct listing_setting *setting)
{
    struct error error;
    json_t *row = client_ask(POOL_RESERVE, json_incref(body), &error);

    if (!row)
        return client_fail(&error);
    json_t *rows = json_pack("[o]", row);
    listing_print(setting, rows);
    json_decref(rows);
    return 0;
}

static int delete_each(const struct strv *words)
{
    int status = 0;

    for (size_t i = 1; i < words->count; i++)
        status |= client_order(POOL_UNRESERVE,
                               json_pack("{s:o}", "name", wire_from_text(words->items[i])));
    return status;
}

int command_reserve(int argc, char **argv)
{
    struct listing_setting setting = {LISTING_TABLE, "reservations", columns};
    json_t *body = json_object();
    const struct option_group groups[] = {{clusters_option_rows, body},
                                          {table.rows, body},
                                          {listing_option_rows, &setting.form},
                                          {0}};
    struct strv words = {0};
    struct error error;
    int result = client_parse(&table, groups, argc, argv, &words, &error);
    const char *action = words.count ? words.items[0] : "list";
    int status;

    if (result < 0 || (result = check(action, &words, body, &error)) < 0)
        status = options_status(result, argv[0], &error);
    else if (strcmp(action, "create") == 0)
        status = create(body, &setting);
    else if (strcmp(action, "delete") == 0)
        status = delete_each(&words);
    else
        status = listing_show(&setting, POOL_RESERVATIONS, json_object());
    strv_release(&words);
    json_decref(body);
    return status;
}
