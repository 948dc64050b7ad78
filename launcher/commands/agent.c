#include "launcher/commands/commands.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "launcher/agent/doorway.h"
#include "launcher/commands/agent.h"
#include "launcher/farm/worker.h"
#include "launcher/options.h"
#include "launcher/protocol.h"

struct agent_options {
    bool listen;
    const char *name;
    const char *announce;
    const char *copy;
};

static int set_listen(void *options, const char *value, struct error *error)
{
    ((struct agent_options *)options)->listen = true;
    return 0;
}

static int set_name(void *options, const char *value, struct error *error)
{
    ((struct agent_options *)options)->name = value;
    return 0;
}

static int set_announce(void *options, const char *value, struct error *error)
{
    ((struct agent_options *)options)->announce = value;
    return 0;
}

static int set_copy(void *options, const char *value, struct error *error)
{
    ((struct agent_options *)options)->copy = value;
    return 0;
}

static const struct option_row rows[] = {
    {"listen", 0, NULL, "wait for the parent on a port, not on stdin", set_listen},
    {"name", 0, "HOST", "the name under which to announce the port", set_name},
    {"announce", 0, "DIR", "announce it in a file there, not on stdout", set_announce},
    {"copy", 0, "DIR", "remove this staged copy of Muster at the end", set_copy},
    {0},
};

static const struct option_table agent_table = {
    "muster agent [OPTIONS]",
    "Serves one job on this node. 'muster run' starts it; it is not for use by hand.\n", rows};

static const struct option_table worker_table = {
    "muster farm-worker [OPTIONS]",
    "Runs a farm's lines on this node. 'muster farm' starts it; it is not for use by hand.\n",
    rows};

/* Takes the link off the standard descriptors, where a stray message would land in it. */
static int take_link(const struct agent_options *options, struct keeper_setting *setting,
                     struct error *error)
{
    *setting = (struct keeper_setting){.parent = options->listen ? RELAY_TO_SOCKET : RELAY_TO_SHELL,
                                       .copy = options->copy};
    if (options->listen &&
        (setting->in = setting->out = doorway_wait(options->name, options->announce, error)) < 0)
        return -1;
    if (!options->listen) {
        setting->in = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
        setting->out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    }
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 ||
        file_write_fd(setting->out, GREETING, strlen(GREETING)) < 0)
        return error_system(error, "cannot greet the agent's parent");
    close(null);
    return 0;
}

static int serve(const struct option_table *command, keeper_ward_fn *ward, int argc, char **argv)
{
    struct agent_options options = {0};
    struct keeper_setting setting;
    struct error error;
    int parsed = options_parse(command, argc, argv, &options, &error);

    if (parsed >= 0 && parsed < argc)
        parsed = error_set(&error, "unexpected word '%s'", argv[parsed]);
    if (parsed < 0)
        return options_status(parsed, argv[0], &error);
    if (take_link(&options, &setting, &error) < 0) {
        fprintf(stderr, "muster: %s\n", error.text);
        return STATUS_ERROR;
    }
    setting.ward = ward;
    return keeper_run(&setting);
}

int agent_command_serve(keeper_ward_fn *ward, int argc, char **argv)
{
    return serve(&agent_table, ward, argc, argv);
}

int command_agent(int argc, char **argv)
{
    return agent_command_serve(NULL, argc, argv);
}

int command_farm_worker(int argc, char **argv)
{
    return serve(&worker_table, worker_run, argc, argv);
}
