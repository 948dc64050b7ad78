/* muster pool */

#include "launcher/pool/commands/pool.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/wire.h"
#include "launcher/commands/commands.h"
#include "launcher/pool/clusters.h"
#include "launcher/pool/commands/client.h"
#include "launcher/pool/commands/listing.h"
#include "launcher/pool/commands/starter.h"
#include "launcher/pool/route.h"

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

/* musterd leaves after its node daemons. Where its process cannot be watched, the closing of the
 * link is the last sign of it. */
static int await_end(const struct pool_link *link, struct error *error)
{
    struct ucred peer = {0};

    getsockopt(pool_link_fd(link), SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    int process = peer.pid == getpid() ? -1 : (int)syscall(SYS_pidfd_open, peer.pid, 0);
    struct pollfd end = {process < 0 ? pool_link_fd(link) : process,
                         process < 0 ? POLLRDHUP : POLLIN};
    int ready = poll(&end, 1, STOP_SECONDS * 1000);

    if (process >= 0)
        close(process);
    return ready > 0 ? 0 : error_set(error, "musterd has not ended in %d s", STOP_SECONDS);
}

/* Only musterd can end the jobs and the node daemons that have outlived it. */
static int revive_if_dead(struct error *error)
{
    char *folder = pool_folder();
    json_t *address = route_read_address(folder, error);
    struct request *request = request_create();
    int result = 0;

    if (address && route_is_dead(address) && (result = starter_run(folder, request, error)) == 0)
        starter_await_nodes(error); /* the pool is stopped whatever they do */
    request_destroy(request);
    json_decref(address);
    free(folder);
    return result;
}

static int stop(json_t *body, struct error *error)
{
    const char *cluster = getenv(SITE_CLUSTER_VARIABLE);
    bool is_cluster = cluster && *cluster;

    if (!is_cluster) /* the default cluster is not stopped by mistake */
        pool_choose_own();
    if (!pool_exists()) {
        fputs("muster: no pool is running\n", stderr);
        return 0;
    }
    if (!is_cluster && wire_bool(body, "force") && revive_if_dead(error) < 0)
        return -1;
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

static void print_database(const json_t *database)
{
    char *why = cell_format(CELL_TEXT, json_object_get(database, "why"));

    if (wire_bool(database, "up"))
        printf("central database: up, %d records to send\n", wire_int(database, "unsent"));
    else if (json_is_object(database))
        printf("central database: down, %d records wait: %s\n", wire_int(database, "unsent"), why);
    free(why);
}

static void print_status(const json_t *status)
{
    char *since = cell_format(CELL_TIME, json_object_get(status, "since"));

    printf("musterd %s is running on %s as process %d, since %s\n", wire_name(status, "version"),
           wire_name(status, "host"), wire_int(status, "pid"), since);
    print_database(json_object_get(status, "database"));
    printf("nodes: %d of %d up\njobs: %d running, %d pending\n\n", wire_int(status, "nodes_up"),
           wire_int(status, "nodes"), wire_int(status, "running"), wire_int(status, "pending"));
    listing_print(&(struct listing_setting){.columns = partition_columns},
                  json_object_get(status, "partitions"));
    free(since);
}

struct statuses {
    enum listing_form form;
    json_t *all; /* of several clusters */
};

static void print_json_line(json_t *value)
{
    listing_print_json(value);
    putchar('\n');
}

static int show_status(void *context, const char *name, const json_t *known, struct error *error)
{
    struct statuses *statuses = context;
    json_t *status = known ? json_deep_copy(known) : client_ask(POOL_STATUS, json_object(), error);

    if (!status)
        return -1;
    if (name && statuses->form == LISTING_TABLE)
        listing_print_cluster(name, json_array_size(statuses->all) == 0);
    if (name)
        json_array_append(statuses->all, status);
    if (statuses->form == LISTING_TABLE)
        print_status(status);
    else if (!name)
        print_json_line(status);
    json_decref(status);
    return 0;
}

static int pool_status(int argc, char **argv)
{
    struct statuses statuses = {LISTING_TABLE};
    const struct option_group groups[] = {
        {clusters_option_rows, &statuses}, {listing_option_rows, &statuses.form}, {0}};
    struct error error;
    int result = client_parse(&status_table, groups, argc, argv, NULL, &error);

    if (result < 0)
        return options_status(result, "pool status", &error);
    json_t *document = json_pack("{so}", "clusters", statuses.all = json_array());
    result = clusters_each(show_status, &statuses, &error);
    if (statuses.form == LISTING_JSON && json_array_size(statuses.all) > 0)
        print_json_line(document);
    json_decref(document);
    return result < 0 ? client_fail(&error) : 0;
}

static const struct option_table reload_table = {
    "muster pool reload [OPTIONS]",
    "Reads pool.ini in the pool's folder again. A bad file changes nothing.\n",
};

static int pool_reload(int argc, char **argv)
{
    struct error error;
    int parsed =
        client_parse(&reload_table, (struct option_group[]){{clusters_option_rows, argv}, {0}},
                     argc, argv, NULL, &error);

    return parsed < 0 ? options_status(parsed, "pool reload", &error)
                      : client_order(POOL_RELOAD, json_object());
}

static const struct subcommand {
    const char *name;
    int (*run)(int argc, char **argv);
} subcommands[] = {
    {"start", pool_start},   {"stop", pool_stop},     {"status", pool_status},
    {"reload", pool_reload}, {"bridge", pool_bridge},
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
    struct error error;
    int word = options_parse(&table, argc, argv, NULL, &error);

    for (size_t i = 0; word >= 0 && word < argc && i < LENGTH(subcommands); i++)
        if (strcmp(subcommands[i].name, argv[word]) == 0)
            return subcommands[i].run(argc - word, argv + word);
    if (word >= 0 && word < argc)
        word = error_set(&error, "'%s' is none of start, stop, status and reload", argv[word]);
    else if (word >= 0)
        word = error_set(&error, "pool needs a command: start, stop, status or reload");
    return options_status(word, argv[0], &error);
}
