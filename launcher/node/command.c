#include "launcher/commands/commands.h"

#include "base/quantity.h"
#include "launcher/node/bridge.h"
#include "launcher/node/inventory.h"
#include "launcher/node/runner.h"
#include "launcher/options.h"
#include "launcher/protocol.h"

struct node_command {
    struct daemon_setting daemon;
    char *cluster;
    bool is_runner;
};

OPTION_TEXT(set_pool, node_command, daemon.pool)
OPTION_TEXT(set_cluster, node_command, cluster)
OPTION_TEXT(set_name, node_command, daemon.node)
OPTION_SWITCH(set_runner, node_command, is_runner, true)

static int set_patience(void *command, const char *value, struct error *error)
{
    return quantity_parse_seconds(value, &((struct node_command *)command)->daemon.patience, error);
}

static const struct option_table table = {
    "muster node --pool ID --name NODE",
    "Joins this node to a pool. musterd starts it; it is not for use by hand.\n",
    (const struct option_row[]){
        {"pool", 0, "ID", "the pool's id", set_pool},
        {"cluster", 0, "FILE", "serve a cluster instead, below muster-warden", set_cluster},
        {"name", 0, "NODE", "what the pool calls this node", set_name},
        {"patience", 0, "TIME", "how long an idle daemon waits for musterd (1d)", set_patience},
        {"runner", 0, NULL, "run jobs for the daemon on stdin", set_runner},
        {0},
    },
};

static int serve_cluster(struct daemon_setting *daemon, const char *file, struct error *error)
{
    json_t *inventory =
        (daemon->charter = charter_load(file, error)) ? inventory_take(error) : NULL;
    int result = inventory ? 0 : -1;

    if (inventory)
        daemon_run(daemon, -1, inventory);
    json_decref(inventory);
    charter_destroy(daemon->charter);
    return result;
}

static int run(struct node_command *command)
{
    struct daemon_setting *daemon = &command->daemon;
    struct error error;

    if (command->is_runner)
        return runner_run();
    daemon->relay =
        command->cluster ? xstrdup("") : xasprintf("muster-node-%s-%s", daemon->pool, daemon->node);
    if ((command->cluster ? serve_cluster(daemon, command->cluster, &error)
                          : bridge_run(daemon, &error)) == 0)
        return 0;
    fprintf(stderr, "muster: %s\n", error.text);
    return STATUS_ERROR;
}

int command_node(int argc, char **argv)
{
    struct node_command command = {.daemon.patience = 24 * 3600};
    struct error error;
    int parsed = options_parse(&table, argc, argv, &command, &error);

    if (parsed >= 0 && parsed < argc)
        parsed = error_set(&error, "unexpected word '%s'", argv[parsed]);
    if (parsed >= 0 && !command.is_runner &&
        !((command.daemon.pool || command.cluster) && command.daemon.node))
        parsed = error_set(&error, "--pool and --name are needed");
    int status = parsed < 0 ? options_status(parsed, argv[0], &error) : run(&command);

    free(command.cluster);
    free(command.daemon.pool);
    free(command.daemon.node);
    free(command.daemon.relay);
    return status;
}
