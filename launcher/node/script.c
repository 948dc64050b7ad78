#include "launcher/node/script.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/env.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/record.h"
#include "base/wire.h"
#include "launcher/pattern.h"
#include "launcher/pool/protocol.h"
#include "launcher/pool/surroundings.h"
#include "launcher/process.h"
#include "launcher/protocol.h"

enum {
    LONGEST_FIRST_LINE = 4096
};

struct script {
    const struct workplace *place;
    struct frame *store;
    const char *folder;
    char *path;
    bool is_written;
    struct strv command; /* the interpreter's */

    struct strv argv;
    struct strv env;
    char *directory;
    int umask;
    int64_t stack_limit;
    int64_t core_limit;
    char *output;
    char *error;
    char *frequency;
    bool append;
};

static const struct record_field fields[] = {
    RECORD_FIELD(script, argv, LIST),
    RECORD_FIELD(script, env, LIST),
    RECORD_FIELD(script, directory, TEXT),
    RECORD_FIELD(script, umask, INT),
    RECORD_FIELD(script, stack_limit, LONG),
    RECORD_FIELD(script, core_limit, LONG),
    RECORD_FIELD(script, output, TEXT),
    RECORD_FIELD(script, error, TEXT),
    RECORD_FIELD(script, frequency, TEXT),
    RECORD_FIELD(script, append, FLAG),
    {0},
};

/* Reads a #! line as the kernel does, so that the script runs even from a noexec folder. */
static void add_interpreter(struct strv *command, const char *text, size_t size)
{
    char *line = xstrndup(text, MIN(size, LONGEST_FIRST_LINE));
    size_t length = strcspn(line, "\n");

    while (length > 0 && strchr(" \t\r", line[length - 1]))
        length--;
    line[length] = '\0';
    char *rest = strncmp(line, "#!", 2) == 0 ? line + 2 + strspn(line + 2, " \t") : NULL;
    strv_add(command, rest && *rest ? strsep(&rest, " \t") : "/bin/sh");
    if (rest && *rest)
        strv_add(command, rest + strspn(rest, " \t"));
    free(line);
}

/* A script may run "$0". */
static const char *choose_folder(const struct workplace *place)
{
    struct statvfs system;

    return statvfs(place->folder, &system) == 0 && system.f_flag & ST_NOEXEC ? place->spare
                                                                             : place->folder;
}

struct script *script_create(const struct workplace *place, struct frame *store)
{
    struct script *script = xmalloc(sizeof *script);

    *script = (struct script){place, frame_ref(store), choose_folder(place)};
    script->path = xasprintf("%s/script", script->folder);
    record_from_json(script, fields, json_object_get(frame_body(store), "script"));
    if (!script->directory)
        script->directory = xstrdup("/");
    if (script->stack_limit == 0)
        script->stack_limit = place->own->stack_limit;
    if (env_get(&script->env, "PWD"))
        env_set(&script->env, "PWD", "%s", script->directory);
    add_interpreter(&script->command, frame_data(store), frame_data_size(store));
    strv_add(&script->command, script->path);
    strv_add_all(&script->command, script->argv.items);
    return script;
}

void script_destroy(struct script *script)
{
    if (!script)
        return;
    record_release(script, fields);
    strv_release(&script->command);
    frame_unref(script->store);
    free(script->path);
    free(script);
}

/* The last job may have removed the file, or a logout the folder. */
static int write_file(struct script *script, struct error *error)
{
    struct stat status;

    if (lstat(script->folder, &status) < 0 &&
        (mkdir(script->folder, 0700) < 0 || lstat(script->folder, &status) < 0))
        return error_system(error, "cannot make %s", script->folder);
    if (status.st_uid != geteuid())
        return error_set(error, "%s belongs to another user", script->folder);
    if (script->is_written && access(script->path, R_OK) == 0)
        return 0;
    if (file_replace(script->path, frame_data(script->store), frame_data_size(script->store),
                     error) < 0)
        return -1;
    chmod(script->path, 0500);
    script->is_written = true;
    return 0;
}

static int open_output(const struct script *script, const json_t *order, const char *pattern,
                       struct error *error)
{
    if (pattern_check_batch(pattern, error) < 0)
        return error_set(error, "cannot write %s: %s", pattern, error->text);
    char *name = wire_text(order, "name");
    char *file =
        pattern_expand(pattern, (struct pattern_values){wire_name(order, "id"), script->place->node,
                                                        .name = name});
    char *path = *file == '/' ? xstrdup(file) : xasprintf("%s/%s", script->directory, file);
    int fd = script->append || wire_int(order, "attempt") > 1 ? pattern_reopen(path, error)
                                                              : pattern_open(path, error);

    if (fd >= 0)
        fcntl(fd, F_SETFL, O_APPEND); /* and no longer O_NONBLOCK */
    free(path);
    free(file);
    free(name);
    return fd;
}

static int open_outputs(const struct script *script, const json_t *order, int stdio[3],
                        struct error *error)
{
    char *inside = xasprintf("%s/.", script->directory);
    int entered = access(inside, X_OK) < 0
                      ? error_system(error, "cannot enter the directory %s", script->directory)
                      : 0;

    free(inside);
    if (entered < 0 ||
        (stdio[1] = open_output(
             script, order, script->output && *script->output ? script->output : "muster-%j.out",
             error)) < 0)
        return -1;
    return stdio[2] = script->error && *script->error
                          ? open_output(script, order, script->error, error)
                          : stdio[1];
}

static void make_environment(const struct script *script, const json_t *order, struct strv *env)
{
    struct strv more = {0};

    strv_add_all(env, script->env.items);
    env_set(env, POOL_JOB_VARIABLE, "%s", wire_name(order, "id"));
    env_set(env, POOL_END_VARIABLE, "%lld",
            wire_real(order, "time_limit") > 0
                ? (long long)(ev_time() + wire_real(order, "time_limit"))
                : 0);
    wire_to_strv(json_object_get(order, "env"), &more);
    env_merge(env, &more);
    workplace_export(script->place, json_object_get(order, "grant"), env);
    env_set(env, "MUSTER_NODE", "%s", script->place->node);
    surroundings_complete(script->folder, env);
    strv_release(&more);
}

/* Returns 0, or the status with which the job fails. */
static int launch(const struct script *script, const json_t *order, struct task *task,
                  struct process_setting *setting, struct error *error)
{
    struct strv env = {0};
    int status = 0;

    make_environment(script, order, &env);
    setting->env = env.items;
    pid_t pid = process_start(setting);
    if (pid > 0) {
        task_started(task, pid);
    } else {
        status = errno == EAGAIN || errno == ENOMEM ? STATUS_ERROR
                 : errno == ENOENT                  ? STATUS_NOT_FOUND
                                                    : STATUS_CANNOT_RUN;
        error_system(error, "cannot run the script's interpreter %s", setting->path);
    }
    strv_release(&env);
    return status;
}

void script_start(struct script *script, const json_t *order, struct task *task)
{
    struct process_setting setting = {script->command.items[0], script->command.items,
                                      .directory = script->directory,
                                      .stdio = {PROCESS_NULL, -1, -1}, .place.door = -1};
    struct error error;
    int status = STATUS_ERROR;

    if (write_file(script, &error) == 0) {
        request_impose(&(struct request){.umask = script->umask,
                                         .stack_limit = script->stack_limit,
                                         .core_limit = script->core_limit});
        if (open_outputs(script, order, setting.stdio, &error) >= 0 &&
            task_prepare_batch(task, setting.stdio[2], script->frequency, &setting.place.door,
                               &error) == 0)
            status = launch(script, order, task, &setting, &error);
        request_impose(script->place->own);
    }
    if (status)
        task_fail(task, status, error.text);
    if (setting.stdio[1] != setting.stdio[2])
        close(setting.stdio[1]);
    if (setting.place.door >= 0)
        close(setting.place.door);
}

void script_settle(const struct script *script)
{
    surroundings_settle(script->folder);
}
