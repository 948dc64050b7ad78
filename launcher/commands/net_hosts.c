#include "launcher/commands/net_hosts.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/pool/protocol.h"
#include "launcher/process.h"

static void compose(const struct hosts *hosts, const char *rsh, struct strv *argv)
{
    strv_adopt(argv, process_own_path());
    strv_split(argv, "run --ntasks-per-node=1 --label --stdin=none --cpu-bind=none --chdir=/", " ");
    if (rsh)
        strv_addf(argv, "--rsh=%s", rsh);
    for (size_t i = 0; i < hosts_count(hosts); i++) {
        struct host host = hosts_at(hosts, i);
        bool is_six = strchr(host.name, ':');

        strv_addf(argv, is_six ? "--hosts=%s%s[%s]" : "--hosts=%s%s%s", host.user ? host.user : "",
                  host.user ? "@" : "", host.name);
    }
    strv_add(argv, argv->items[0]);
    strv_split(argv, "net adapters --json", " ");
}

/* The child stays in this process group, where Ctrl-C and ssh's questions reach it. */
static int capture(const struct strv *argv, struct buffer *output, struct error *error)
{
    posix_spawn_file_actions_t actions;
    int ends[2];
    int status = -1;
    pid_t child;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_system(error, "cannot make a pipe");
    setenv(POOL_VARIABLE, "none", 1); /* the hosts are asked directly */
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    int cause = posix_spawnp(&child, argv->items[0], &actions, NULL, argv->items, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    file_read_fd(ends[0], SIZE_MAX, output);
    close(ends[0]);
    if (cause != 0)
        return error_set(error, "cannot run %s: %s", argv->items[0], strerror(cause));
    waitpid(child, &status, 0);
    return status == 0 ? 0 : error_set(error, "not every host could be asked for its adapters");
}

/* Each line is `RANK: LISTING`. Returns an array with a listing or null for each host. */
static json_t *sort_answers(const char *output, size_t count)
{
    json_t *answers = json_array();
    struct strv lines = {0};

    for (size_t i = 0; i < count; i++)
        json_array_append_new(answers, json_null());
    strv_split(&lines, output, "\n");
    for (size_t i = 0; i < lines.count; i++) {
        char *rest;
        size_t rank = strtoul(lines.items[i], &rest, 10);

        if (*rest == ':')
            json_array_set_new(answers, rank, json_loads(rest + 1, 0, NULL));
    }
    strv_release(&lines);
    return answers;
}

static json_t *merge(const struct hosts *hosts, const json_t *answers, struct error *error)
{
    json_t *all = json_array();

    for (size_t i = 0; i < hosts_count(hosts); i++) {
        json_t *adapters = json_object_get(json_array_get(answers, i), "adapters");
        const char *name = hosts_at(hosts, i).name;

        for (size_t k = 0; k < json_array_size(adapters); k++)
            json_object_set_new(json_array_get(adapters, k), "host", wire_from_text(name));
        if (json_array_extend(all, adapters) < 0) {
            error_set(error, "%s gave no list of adapters", name);
            json_decref(all);
            return NULL;
        }
    }
    return all;
}

json_t *net_hosts_ask(const struct hosts *hosts, const char *rsh, struct error *error)
{
    struct strv argv = {0};
    struct buffer output = {0};
    json_t *all = NULL;

    compose(hosts, rsh, &argv);
    if (capture(&argv, &output, error) == 0) {
        json_t *answers = sort_answers(output.data, hosts_count(hosts));

        all = merge(hosts, answers, error);
        json_decref(answers);
    }
    buffer_release(&output);
    strv_release(&argv);
    return all;
}
