/* muster nodes */

#include <string.h>

#include "base/wire.h"
#include "launcher/commands/commands.h"
#include "launcher/pool/clusters.h"
#include "launcher/pool/commands/client.h"
#include "launcher/pool/commands/listing.h"
#include "launcher/pool/commands/starter.h"

struct nodes_options {
    char *why;
};

OPTION_TEXT(set_why, nodes_options, why)

static const struct option_table table = {
    "muster nodes [OPTIONS]\n"
    "       muster nodes drain|resume|add|remove HOSTS",
    "Shows the pool's nodes, with resources as FREE/ALL, or changes them.\n\n"
    "Commands:\n"
    "  drain   start no more jobs on these\n"
    "  resume  use them again\n"
    "  add     take them into the pool\n"
    "  remove  take them out, once their jobs have ended\n",
    (const struct option_row[]){{"reason", 0, "TEXT", "say why they are drained", set_why}, {0}},
};

static const struct column columns[] = {
    {"NODE", "name"},
    {"STATE", "state"},
    {"CORES", "free_cores", CELL_NUMBER, "cores"},
    {"MEMORY", "free_memory_bytes", CELL_BYTES, "memory_bytes"},
    {"GPUS", "free_gpus", CELL_NUMBER, "gpus"},
    {"MICS", "free_mics", CELL_NUMBER, "mics"},
    {"WINDOWS", "free_windows", CELL_NUMBER, "windows"},
    {"LOAD", "load", CELL_NUMBER},
    {"PARTITIONS", "partitions"},
    {"WHY", "why"},
    {0},
};

static int check(const struct strv *words, enum listing_form form, const char *why,
                 struct error *error)
{
    char *actions[] = {"drain", "resume", "add", "remove"};
    const char *action = words->count ? words->items[0] : NULL;

    if (action && !strv_contains(&(struct strv){actions, LENGTH(actions)}, action))
        return error_set(error, "'%s' is none of drain, resume, add and remove", action);
    if (words->count == 1)
        return error_set(error, "%s needs hosts, such as n[1-4]", action);
    if (action && form == LISTING_JSON)
        return error_set(error, "--json is for the listing");
    if (why && (!action || strcmp(action, "drain") != 0))
        return error_set(error, "--reason is for drain");
    return 0;
}

static int change(const struct strv *words, const char *why)
{
    const char *action = words->items[0];
    char *hosts = strv_join(&(struct strv){words->items + 1, words->count - 1}, ",");
    int status = client_order(POOL_CHANGE_NODES, json_pack("{s:s, s:o, s:o*}", "action", action,
                                                           "hosts", wire_from_text(hosts), "why",
                                                           why ? wire_from_text(why) : NULL));
    struct error error;

    free(hosts);
    if (status == 0 && strcmp(action, "add") == 0 && starter_await_nodes(&error) < 0)
        return client_fail(&error);
    return status;
}

int command_nodes(int argc, char **argv)
{
    struct listing_setting setting = {LISTING_TABLE, "nodes", columns};
    struct nodes_options options = {0};
    const struct option_group groups[] = {{listing_option_rows, &setting.form},
                                          {clusters_option_rows, &options},
                                          {table.rows, &options},
                                          {0}};
    struct strv words = {0};
    struct error error;
    int result = client_parse(&table, groups, argc, argv, &words, &error);

    if (result == 0)
        result = check(&words, setting.form, options.why, &error);
    int status = result < 0    ? options_status(result, argv[0], &error)
                 : words.count ? change(&words, options.why)
                               : listing_show(&setting, POOL_NODES, json_object());

    strv_release(&words);
    free(options.why);
    return status;
}
