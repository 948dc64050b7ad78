/* muster pool */

#include "launcher/pool/commands/pool.h"

#include <poll.h>
#include <unistd.h>

#include "base/wire.h"
#include "launcher/commands/commands.h"
#include "launcher/pool/commands/client.h"
#include "launcher/pool/commands/listing.h"

enum {
    STOP_SECONDS = 60
};

static int set_force(void *body, const char *value, struct error *error)
{
    return json_object_set_new(body, "force", json_true());
}

static const struct option_table stop_table = {
    "muster pool stop [OPTIONS]",
    "Ends the pool's daemons. Waiting jobs and the accounts stay for the next start.\n",
    (const struct option_row[]){{"force", 'f', NULL, "cancel running jobs first", set_force}, {0}},
};

/* musterd leaves after its node daemons, and the link closes with it. */
static int await_end(const struct pool_link *link, struct error *error)
{
    struct pollfd end = {pool_link_fd(link), POLLRDHUP};

    return poll(&end, 1, STOP_SECONDS * 1000) > 0
               ? 0
               : error_set(error, "musterd has not ended in %d s", STOP_SECONDS);
}

static int stop(json_t *body, struct error *error)
{
    if (!pool_exists()) {
        fputs("muster: no pool is running\n", stderr);
        return 0;
    }
    struct pool_link *link = pool_link_open(error);
    json_t *reply =
        link ? pool_link_ask(link, POOL_STOP, json_incref(body), NULL, 0, NULL, NULL, error) : NULL;
    int result = reply ? await_end(link, error) : -1;

    json_decref(reply);
    pool_link_close(link);
    return result;
}

static int pool_stop(int argc, char **argv)
{
    json_t *body = json_object();
    struct error error;
    int parsed = client_parse(&stop_table, (struct option_group[]){{stop_table.rows, body}, {0}},
                              argc, argv, NULL, &error);
    int status = parsed < 0               ? options_status(parsed, "pool stop", &error)
                 : stop(body, &error) < 0 ? client_fail(&error)
                                          : 0;

    json_decref(body);
    return status;
}

static const struct option_table status_table = {
    "muster pool status [OPTIONS]",
    "Shows where the pool runs, how busy it is, and its partitions.\n",
};

static const struct column partition_columns[] = {
    {"PARTITION", "name"},
    {"DEFAULT", "default"},
    {"TIME LIMIT", "time_limit", CELL_TIME_LIMIT},
    {"CPUS PER NODE", "max_cpus_per_node", CELL_LIMIT},
    {"NODES", "nodes"},
    {0},
};

static void print_status(const json_t *status)
{
    const json_t *partitions = json_object_get(status, "partitions");
    char *since = cell_format(CELL_TIME, json_object_get(status, "since"));
    struct listing *listing =
        listing_create(&(struct listing_setting){.columns = partition_columns});

    printf("musterd %s is running on %s as process %d, since %s\n", wire_name(status, "version"),
           wire_name(status, "host"), wire_int(status, "pid"), since);
    printf("nodes: %d of %d up\njobs: %d running, %d pending\n\n", wire_int(status, "nodes_up"),
           wire_int(status, "nodes"), wire_int(status, "running"), wire_int(status, "pending"));
    for (size_t i = 0; i < json_array_size(partitions); i++)
        listing_add(listing, json_array_get(partitions, i));
    listing_finish(listing);
    free(since);
}

static int pool_status(int argc, char **argv)
{
    enum listing_form form = LISTING_TABLE;
    struct error error;
    int parsed =
        client_parse(&status_table, (struct option_group[]){{listing_option_rows, &form}, {0}},
                     argc, argv, NULL, &error);

    if (parsed < 0)
        return options_status(parsed, "pool status", &error);
    json_t *status = client_ask(POOL_STATUS, json_object(), &error);
    if (!status)
        return client_fail(&error);
    if (form == LISTING_JSON) {
        listing_print_json(status);
        putchar('\n');
    } else {
        print_status(status);
    }
    json_decref(status);
    return 0;
}

static const struct option_table reload_table = {
    "muster pool reload",
    "Reads pool.ini in the pool's folder again. A bad file changes nothing.",
};

static int pool_reload(int argc, char **argv)
{
    struct error error;
    int parsed =
        client_parse(&reload_table, (struct option_group[]){{0}}, argc, argv, NULL, &error);

    return parsed < 0 ? options_status(parsed, "pool reload", &error)
                      : client_order(POOL_RELOAD, json_object());
}

static const struct client_command subcommands[] = {
    {"start", pool_start},   {"stop", pool_stop},     {"status", pool_status},
    {"reload", pool_reload}, {"bridge", pool_bridge}, {0},
};

static const struct option_table table = {
    "muster pool COMMAND [OPTIONS]",
    "Runs a pool of your own: a queue for a few machines, or for one big allocation.\n"
    "Its state is in the folder that " POOL_VARIABLE " names, or ~/.local/state/muster/pool.\n\n"
    "Commands:\n"
    "  start   start it, or bring it back\n"
    "  stop    end it\n"
    "  status  show how it is, and its partitions\n"
    "  reload  read its configuration again\n\n"
    "Each command has its own --help, and 'man muster-pool' tells all.",
    (const struct option_row[]){{0}},
};

int command_pool(int argc, char **argv)
{
    const struct client_command *command = client_find(subcommands, argc, argv);
    struct error error;

    if (command)
        return command->run(argc - 1, argv + 1);
    int word = options_parse(&table, argc, argv, NULL, &error);
    if (word >= 0 && word < argc)
        word = error_set(&error, "'%s' is none of start, stop, status and reload", argv[word]);
    else if (word >= 0)
        word = error_set(&error, "pool needs a command: start, stop, status or reload");
    return options_status(word, argv[0], &error);
}
