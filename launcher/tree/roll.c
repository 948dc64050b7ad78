#include "launcher/tree/roll.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alloc/roster.h"
#include "base/env.h"
#include "base/file.h"
#include "base/hostrange.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/dialect/links.h"
#include "launcher/protocol.h"
#include "launcher/tree/helper.h"

struct command {
    struct roll *roll;
    char *host; /* NULL when it is for all of them */
    struct helper *helper;
    ev_io output;
    int input;
    struct buffer line;
};

struct roll {
    struct ev_loop *loop;
    struct roll_owner owner;
    struct queue commands;
    json_t *awaited; /* targets by name */
    json_t *present; /* not yet handed to the owner */
    ev_timer tick;
    ev_tstamp began;
    double timeout;
    char *folder; /* where agents announce themselves when their stdout leads elsewhere */
    struct error failure;
};

const char *roll_program(enum site_kind site)
{
    static const char *const programs[] = {[SITE_SLURM] = "srun",
                                           [SITE_PBS] = "pbsdsh",
                                           [SITE_LSF] = "blaunch",
                                           [SITE_GRID_ENGINE] = "qrsh"};

    return programs[site];
}

enum site_kind roll_choose_site(enum site_kind site, const struct strv *rsh)
{
    char *launcher =
        site != SITE_NONE && rsh->count == 0 ? links_find_real(roll_program(site)) : NULL;
    enum site_kind chosen = launcher ? site : SITE_NONE;

    free(launcher);
    return chosen;
}

/* A site's launcher starts the agent on this machine too, so that it gets what the site gives to
 * tasks. That is needless only where the job stays inside the site's own process here. */
bool roll_stays_here(enum site_kind site, size_t hosts, struct host host, const char *hostname)
{
    const char *slurm_name = getenv("SLURMD_NODENAME");

    if (site != SITE_NONE && hosts > 1)
        return false;
    return site == SITE_SLURM ? slurm_name && strcmp(slurm_name, host.name) == 0
                              : !host.user && roster_is_this_machine(host.name, hostname);
}

static void hand_over(struct roll *roll)
{
    if (json_array_size(roll->present) > 0)
        roll->owner.present(roll->owner.context, roll->present);
    json_array_clear(roll->present);
}

static void check_complete(struct roll *roll)
{
    if (json_object_size(roll->awaited) > 0)
        return;
    ev_timer_stop(roll->loop, &roll->tick);
    hand_over(roll);
}

json_t *roll_read_announcement(const char *line)
{
    struct strv words = {0};

    strv_split(&words, strstr(line, ANNOUNCEMENT_MARK), " \r\n");
    json_t *door =
        words.count == 5
            ? json_pack("{so so so so}", "name", wire_from_text(words.items[1]), "address",
                        wire_from_text(words.items[2]), "port", wire_from_text(words.items[3]),
                        "key", wire_from_text(words.items[4]))
            : NULL;
    strv_release(&words);
    return door;
}

static void take_announcement(struct roll *roll, const char *line)
{
    json_t *door = roll_read_announcement(line);
    json_t *target = json_object_get(roll->awaited, wire_name(door, "name"));

    if (target) {
        json_object_update(target, door);
        json_array_append(roll->present, target);
        json_object_del(roll->awaited, wire_name(door, "name"));
    }
    json_decref(door);
}

/* Reads the announcements in the folder, or removes them. */
static void visit_folder(struct roll *roll, bool remove)
{
    DIR *folder = roll->folder ? opendir(roll->folder) : NULL;

    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        char *path = xasprintf("%s/%s", roll->folder, entry->d_name);
        struct buffer content = {0};
        struct error ignored;

        if (json_object_get(roll->awaited, entry->d_name) &&
            file_read(path, 1024, &content, &ignored) == 0)
            take_announcement(roll, content.data);
        if (remove)
            unlink(path);
        buffer_release(&content);
        free(path);
    }
    if (folder)
        closedir(folder);
}

static void give_up(struct roll *roll, const char *only_host, const char *why)
{
    const char *name;
    json_t *target;
    void *next;

    json_object_foreach_safe (roll->awaited, next, name, target) {
        if (only_host && strcmp(only_host, name) != 0)
            continue;
        roll->owner.absent(roll->owner.context, target, why);
        json_object_del(roll->awaited, name);
    }
    check_complete(roll);
}

static void on_output(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct command *command = watcher->data;
    struct buffer *text = &command->line;
    ssize_t got = read(watcher->fd, buffer_reserve(text, 16384), 16384);
    size_t taken = 0;

    if (got == 0)
        ev_io_stop(loop, watcher);
    buffer_commit(text, got > 0 ? (size_t)got : 0);
    for (char *end; (end = memchr(text->data + taken, '\n', text->size - taken));) {
        *end = '\0';
        take_announcement(command->roll, text->data + taken);
        taken = (size_t)(end + 1 - text->data);
    }
    buffer_drop(text, text->size - taken > 16384 ? text->size : taken);
    check_complete(command->roll);
}

static void on_command_ended(void *context)
{
    struct command *command = context;
    char *why = helper_explain(command->helper);

    give_up(command->roll, command->host, why);
    free(why);
    command->roll->owner.command_ended(command->roll->owner.context);
}

/* One tree is better than many, so those present wait a little for the others. */
static void on_tick(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct roll *roll = watcher->data;
    double waited = ev_now(loop) - roll->began;

    visit_folder(roll, false);
    if (waited > LATE_AFTER / 2) {
        watcher->repeat = 0.25;
        hand_over(roll);
    }
    if (!*roll->failure.text && waited > roll->timeout)
        error_set(&roll->failure, "no agent answered within %g s", roll->timeout);
    if (*roll->failure.text)
        give_up(roll, NULL, roll->failure.text);
    check_complete(roll);
}

/* Takes the words that start a task, and adds the agent's own. */
static void run(struct roll *roll, struct strv *argv, const struct strv *env, const json_t *setup,
                const char *host)
{
    struct command *command = xmalloc(sizeof *command);
    int output;

    *command = (struct command){roll, host ? xstrdup(host) : NULL};
    char *real = links_find_real(argv->items[0]);
    if (real) {
        free(argv->items[0]);
        argv->items[0] = real;
    }
    strv_adopt(argv, wire_text(setup, "agent"));
    wire_to_strv(json_object_get(setup, "command"), argv);
    if (!json_object_get(setup, "command"))
        strv_add(argv, "agent");
    strv_add(argv, "--listen");
    if (host)
        strv_addf(argv, "--name=%s", host);
    if (roll->folder)
        strv_addf(argv, "--announce=%s", roll->folder);
    /* It outlives this process, so that the agents clean up before the site kills them. */
    command->helper = helper_start(roll->loop, argv, env->items, true, &output, &command->input,
                                   on_command_ended, command, &roll->failure);
    strv_release(argv);
    if (!command->helper) {
        free(command->host);
        free(command);
        return;
    }
    ev_io_init(&command->output, on_output, output, EV_READ);
    command->output.data = command;
    ev_io_start(roll->loop, &command->output);
    queue_push(&roll->commands, command);
}

static void run_srun(struct roll *roll, struct strv *env, const json_t *setup,
                     const json_t *targets)
{
    /* These would shape the step for the job's ranks, or take its streams away. */
    static const char *const inputs[] = {"SLURM_NTASKS*",
                                         "SLURM_NPROCS",
                                         "SLURM_DISTRIBUTION",
                                         "SLURM_DIST_*",
                                         "SLURM_HOSTFILE",
                                         "SLURM_CPU_BIND*",
                                         "SLURM_MEM_BIND*",
                                         "SLURM_GPU_BIND",
                                         "SLURM_GPUS_PER_TASK",
                                         "SLURM_TRES_*",
                                         "SLURM_CPUS_PER_TASK",
                                         "SLURM_EXACT",
                                         "SLURM_EXCLUSIVE",
                                         "SLURM_STDINMODE",
                                         "SLURM_STDOUTMODE",
                                         "SLURM_STDERRMODE",
                                         "SLURM_UNBUFFEREDIO",
                                         "SLURM_HINT",
                                         "SRUN_*",
                                         NULL};
    struct strv names = {0};
    struct strv argv = {0};

    for (size_t i = 0; i < json_array_size(targets); i++)
        strv_add(&names, wire_name(json_array_get(targets, i), "name"));
    char *list = hostrange_compress(&names);
    strv_split(&argv,
               "srun --job-name=muster --ntasks-per-node=1 --cpu-bind=none --mpi=none "
               "--kill-on-bad-exit=0 --wait=0 --export=ALL --chdir=/",
               " ");
    strv_addf(&argv, "--nodes=%zu", names.count);
    strv_addf(&argv, "--ntasks=%zu", names.count);
    strv_addf(&argv, "--nodelist=%s", list);
    env_remove(env, inputs);
    /* The step gets all that the allocation has on each node. Older sruns lack the options. */
    env_put(env, "SLURM_OVERLAP=1");
    env_put(env, "SLURM_WHOLE=1");
    run(roll, &argv, env, setup, NULL);
    free(list);
    strv_release(&names);
}

/* pbsdsh names a host by a line of the node file, counted from 0. */
static size_t pbs_index(const struct strv *lines, const char *host)
{
    size_t index = 0;

    while (index < lines->count && strcmp(lines->items[index], host) != 0)
        index++;
    return index;
}

static void run_on_each(struct roll *roll, enum site_kind site, const struct strv *env,
                        const json_t *setup, const json_t *targets)
{
    struct strv node_file = {0};

    if (site == SITE_PBS &&
        file_read_lines(getenv("PBS_NODEFILE"), &node_file, &roll->failure) == 0) {
        roll->folder = xasprintf("%s/.muster-XXXXXX", getenv("HOME") ? getenv("HOME") : ".");
        if (!mkdtemp(roll->folder))
            error_system(&roll->failure, "cannot make %s", roll->folder);
    }
    for (size_t i = 0; i < json_array_size(targets) && !*roll->failure.text; i++) {
        const char *host = wire_name(json_array_get(targets, i), "name");
        struct strv argv = {0};

        strv_add(&argv, roll_program(site));
        if (site == SITE_PBS) {
            strv_add(&argv, "-n");
            strv_addf(&argv, "%zu", pbs_index(&node_file, host));
        } else if (site == SITE_GRID_ENGINE) {
            strv_split(&argv, "-inherit -V", " ");
        }
        strv_add(&argv, site == SITE_PBS ? "--" : host);
        run(roll, &argv, env, setup, host);
    }
    strv_release(&node_file);
}

struct roll *roll_start(struct ev_loop *loop, const json_t *setup, const json_t *targets,
                        struct roll_owner owner)
{
    struct roll *roll = xmalloc(sizeof *roll);
    enum site_kind site = (enum site_kind)wire_int(setup, "site");
    struct strv env = {0};

    *roll = (struct roll){loop,
                          owner,
                          .awaited = json_object(),
                          .present = json_array(),
                          .began = ev_now(loop),
                          .timeout = wire_real(setup, "timeout")};
    for (size_t i = 0; i < json_array_size(targets); i++) {
        json_t *target = json_array_get(targets, i);

        json_object_set_new(roll->awaited, wire_name(target, "name"), json_copy(target));
    }
    strv_add_all(&env, environ);
    if (site == SITE_SLURM)
        run_srun(roll, &env, setup, targets);
    else
        run_on_each(roll, site, &env, setup, targets);
    strv_release(&env);
    ev_timer_init(&roll->tick, on_tick, 0.02, 0.02);
    roll->tick.data = roll;
    ev_timer_start(loop, &roll->tick);
    return roll;
}

void roll_dismiss(struct roll *roll)
{
    struct command *command;

    ev_timer_stop(roll->loop, &roll->tick);
    json_object_clear(roll->awaited);
    json_array_clear(roll->present);
    for (size_t i = 0; (command = queue_at(&roll->commands, i)); i++) {
        if (command->input >= 0)
            close(command->input);
        command->input = -1;
    }
    visit_folder(roll, true);
    if (roll->folder)
        rmdir(roll->folder);
}

void roll_destroy(struct roll *roll)
{
    if (!roll)
        return;
    roll_dismiss(roll);
    for (struct command *command; (command = queue_pop(&roll->commands));) {
        ev_io_stop(roll->loop, &command->output);
        close(command->output.fd);
        helper_destroy(command->helper);
        buffer_release(&command->line);
        free(command->host);
        free(command);
    }
    queue_release(&roll->commands);
    json_decref(roll->awaited);
    json_decref(roll->present);
    free(roll->folder);
    free(roll);
}

bool roll_runs(const struct roll *roll, pid_t pid)
{
    struct command *command;

    for (size_t i = 0; (command = queue_at(&roll->commands, i)); i++)
        if (helper_pid(command->helper) && (!pid || helper_pid(command->helper) == pid))
            return true;
    return false;
}
