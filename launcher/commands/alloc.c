/* `muster alloc`: holds a pool's resources for as long as a command runs. */

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/env.h"
#include "base/wire.h"
#include "launcher/agent/scratch.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/run_options.h"
#include "launcher/pool/bequest.h"
#include "launcher/pool/commands/starter.h"
#include "launcher/pool/hold.h"
#include "launcher/pool/link.h"
#include "launcher/pool/surroundings.h"
#include "launcher/protocol.h"

enum {
    END_POLLS = 5000,
    POLL_MICROSECONDS = 2000
};

/* The terminal sends the last two to the command as well, so they are only outlived. */
static const int watched[] = {SIGCHLD, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGINT, SIGQUIT};

struct tenant {
    struct ev_loop *loop;
    const struct hold *hold;
    pid_t pid;
    bool is_shell;
    int wait_status;
    const char *reason; /* why it was ended, or NULL */
    ev_signal signals[LENGTH(watched)];
    ev_timer grace;
};

static const struct option_table table = {
    "muster alloc [OPTIONS] [COMMAND [ARGS]]",
    "Holds resources for a command, or else for a shell, in which 'muster run' uses them.\n"
    "Without a pool, it makes a private one that ends with the command.",
    (const struct option_row[]){{0}},
};

/* What only a launch could honour. */
static int refuse_unused(const struct request *request, struct error *error)
{
    const struct {
        bool given;
        const char *name;
    } options[] = {
        {request->part_count > 1, "a second program"},
        {request->output || request->error, "--output or --error"},
        {request->label, "--label"},
        {request->unbuffered, "--unbuffered"},
        {request->stdin_rank != 0, "--stdin"},
        {request->pty, "--pty"},
        {request->stage, "--stage"},
        {request->keep_going, "--keep-going"},
        {request->plan, "--plan"},
        {request->report || request->summary, "--report or --summary"},
        {request->frequency, "--cpu-freq"},
        {request->warning_signal, "--signal"},
        {request->parts->has_export, "--export"},
        {request->fold || request->stdout_rank != STDOUT_ALL, "--fold or --stdout"},
        {request->append, "--append"},
        {request->watchdog > 0 || request->last_wait > 0, "--watchdog or --wait"},
        {request->within || request->overlaps, "--jobid or --overlap"},
        {request->hosts_record, "--save-hosts"},
        {request->convention || request->ends_at_failure, "--conventions or --kill-on-bad-exit"},
    };

    for (size_t i = 0; i < LENGTH(options); i++)
        if (options[i].given)
            return error_set(error, "%s is for 'muster run', inside the allocation",
                             options[i].name);
    return 0;
}

static void export_job(const struct request *request, const struct hold *hold, const char *scratch,
                       struct strv *env)
{
    char *folder = pool_folder();
    char *bequest = bequest_make(request);

    strv_add_all(env, environ);
    env_merge(env, &request->parts->env);
    env_set(env, POOL_VARIABLE, "%s", folder);
    env_set(env, BEQUEST_VARIABLE, "%s", bequest);
    env_set(env, "MUSTER_JOB_NAME", "%s",
            request->name                ? request->name
            : request->parts->argv.count ? basename(request->parts->argv.items[0])
                                         : "interactive");
    surroundings_describe(hold_id(hold), hold_cluster(hold), hold_partition(hold), hold_grant(hold),
                          env);
    surroundings_complete(scratch, env);
    free(bequest);
    free(folder);
}

/* It stays in the caller's process group, and so at the terminal. Returns the child's status. */
static int become_command(const struct part *part, const struct strv *env, const sigset_t *mask)
{
    char *chosen = getenv("SHELL");
    char *shell[] = {chosen && *chosen ? chosen : "/bin/sh", NULL};
    char **argv = part->argv.count ? part->argv.items : shell;

    prctl(PR_SET_PDEATHSIG, SIGHUP);
    sigprocmask(SIG_SETMASK, mask, NULL);
    if (chdir(part->directory) < 0) {
        fprintf(stderr, "muster: cannot enter the directory %s: %m\n", part->directory);
        return STATUS_ERROR;
    }
    execvpe(argv[0], argv, env->items);
    int status = errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    fprintf(stderr, "muster: cannot run %s: %m\n", argv[0]);
    return status;
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct tenant *tenant = watcher->data;

    if (watcher->signum == SIGCHLD &&
        waitpid(tenant->pid, &tenant->wait_status, WNOHANG) == tenant->pid)
        ev_break(loop, EVBREAK_ALL);
    else if (watcher->signum != SIGCHLD && watcher->signum != SIGINT && watcher->signum != SIGQUIT)
        kill(tenant->pid, watcher->signum);
}

static void on_signalled(void *tenant, int number)
{
    kill(((struct tenant *)tenant)->pid, number);
}

static void on_grace(struct ev_loop *loop, ev_timer *watcher, int events)
{
    on_signalled(watcher->data, SIGKILL);
}

/* An interactive shell ignores SIGTERM. */
static void on_revoked(void *context, const char *reason)
{
    struct tenant *tenant = context;

    tenant->reason = reason;
    fprintf(stderr, "muster: allocation %s has ended: %s\n", hold_id(tenant->hold),
            strcmp(reason, "timeout") == 0 ? "it has reached its time limit" : reason);
    kill(tenant->pid, tenant->is_shell ? SIGHUP : SIGTERM);
    ev_timer_start(tenant->loop, &tenant->grace);
}

static int await_command(struct tenant *tenant, struct hold *hold, double grace)
{
    ev_timer_init(&tenant->grace, on_grace, grace, 0);
    tenant->grace.data = tenant;
    for (size_t i = 0; i < LENGTH(watched); i++) {
        ev_signal_init(&tenant->signals[i], on_signal, watched[i]);
        tenant->signals[i].data = tenant;
        ev_signal_start(tenant->loop, &tenant->signals[i]);
    }
    hold_watch(hold, tenant->loop, on_revoked, tenant);
    hold_pass_signals(hold, on_signalled);
    ev_run(tenant->loop, 0);
    hold_unwatch(hold);
    ev_loop_destroy(tenant->loop);
    if (tenant->reason && strcmp(tenant->reason, "timeout") == 0)
        return STATUS_TIME_LIMIT;
    return WIFSIGNALED(tenant->wait_status) ? STATUS_SIGNAL + WTERMSIG(tenant->wait_status)
                                            : WEXITSTATUS(tenant->wait_status);
}

static void announce(const struct request *request, const struct hold *hold, const struct strv *env)
{
    if (env_get(&request->parts->env, SURROUNDINGS_DIALECT_VARIABLE))
        fprintf(stderr, "salloc: Granted job allocation %s\n", hold_id(hold));
    else if (request->parts->argv.count == 0)
        fprintf(stderr, "muster: allocation %s%s%s is on %s, until this shell ends\n",
                hold_id(hold), hold_cluster(hold) ? " of " : "",
                hold_cluster(hold) ? hold_cluster(hold) : "", env_get(env, "MUSTER_NODELIST"));
}

/* Returns in the command's process too, if that cannot be run; `is_child` says so. */
static int run_within(const struct request *request, struct hold *hold, const char *scratch,
                      bool *is_child)
{
    struct tenant tenant = {.hold = hold, .is_shell = request->parts->argv.count == 0};
    double start_time = ev_time();
    struct strv env = {0};
    sigset_t blocked;
    sigset_t before;
    int status = STATUS_ERROR;

    export_job(request, hold, scratch, &env);
    if (!request->quiet)
        announce(request, hold, &env);
    sigemptyset(&blocked);
    for (size_t i = 0; i < LENGTH(watched); i++)
        sigaddset(&blocked, watched[i]);
    sigprocmask(SIG_BLOCK, &blocked, &before);
    signal(SIGCHLD, SIG_DFL);
    if ((*is_child = (tenant.pid = fork()) == 0))
        status = become_command(request->parts, &env, &before);
    else if (tenant.pid > 0 &&
             (tenant.loop = ev_loop_new(EVFLAG_SIGNALFD | EVFLAG_NOSIGMASK | EVFLAG_NOENV)))
        status = await_command(&tenant, hold, request->grace);
    else
        perror("muster: cannot start the command");
    strv_release(&env);
    if (!*is_child)
        surroundings_settle(scratch);
    hold_release(hold, *is_child ? NULL
                                 : json_pack("{si ss* sf sf}", "exit_status", status, "reason",
                                             tenant.reason, "start_time", start_time, "end_time",
                                             ev_time()));
    return status;
}

/* Returns the descriptor that keeps the pool alive. */
static int start_private_pool(const struct request *request, char *folder, struct error *error)
{
    if (!mkdtemp(folder))
        return error_system(error, "cannot make a folder in /tmp");
    setenv(POOL_VARIABLE, folder, 1);
    return starter_run_private(folder, request, error);
}

/* The pool removes its folder last. */
static void end_private_pool(int lifeline, const char *folder)
{
    if (lifeline >= 0)
        close(lifeline);
    for (int i = 0; lifeline >= 0 && i < END_POLLS && access(folder, F_OK) == 0; i++)
        usleep(POLL_MICROSECONDS);
    scratch_remove_tree(folder);
}

static int allocate(const struct request *request, struct error *error)
{
    char folder[] = "/tmp/muster-pool-XXXXXX";
    bool is_private = !pool_exists();
    struct demand demand;
    bool is_child = false;

    if (getenv(POOL_JOB_VARIABLE))
        return error_set(error, "this is allocation %s already", getenv(POOL_JOB_VARIABLE));
    int lifeline = is_private ? start_private_pool(request, folder, error) : 0;
    demand_from_request(&demand, request);
    struct scratch *scratch = lifeline < 0 ? NULL : scratch_create(error);
    struct hold *hold = scratch ? hold_take(request, &demand, error) : NULL;
    demand_release(&demand);
    int status = hold ? run_within(request, hold, scratch_path(scratch), &is_child) : -1;
    if (scratch && !is_child)
        scratch_remove(scratch);
    scratch_destroy(scratch);
    if (is_private && !is_child)
        end_private_pool(lifeline, folder);
    return status;
}

int command_alloc(int argc, char **argv)
{
    struct request *request = request_create();
    struct error error;
    int status = run_options_parse_for(&table, NULL, request, argc, argv, &error);

    if (status >= 0)
        status = refuse_unused(request, &error);
    if (status < 0) {
        status = options_status(status, argv[0], &error);
    } else if ((status = allocate(request, &error)) < 0) {
        fprintf(stderr, "muster: %s\n", error.text);
        status = STATUS_ERROR;
    }
    request_destroy(request);
    return status;
}
