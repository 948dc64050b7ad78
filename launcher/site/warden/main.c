/* muster-warden: the part of a cluster's node that runs as root. It has no link to the network or
 * to a user. docs/trust.md says what it is trusted with.
 *
 *   warden -- daemon, as the cluster's user
 *          -- guard -- runner, as a job's user, in the job's cgroup
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/env.h"
#include "launcher/options.h"
#include "launcher/process.h"
#include "launcher/protocol.h"
#include "launcher/site/custody.h"
#include "launcher/site/handshake.h"
#include "launcher/site/warden/enclosure.h"
#include "launcher/site/warden/guard.h"
#include "launcher/site/warden/identity.h"
#include "launcher/usage/energy.h"

#define RUN_FOLDER "/run/muster"

/* Finer readings would tell one user what another computes. */
#define ENERGY_SECONDS 0.1

struct warden {
    char *file;
    char *node;
    struct guard_setting setting;
    pid_t daemon;
    int status;
    struct energy *energy;
    ev_io orders;
    ev_io signals;
    ev_timer reading;
    struct confinement confinement; /* these two are for a new guard */
    int socket;
};

OPTION_TEXT(set_file, warden, file)
OPTION_TEXT(set_node, warden, node)

static const struct option_table table = {
    "muster-warden --cluster FILE [--name NODE]",
    "Serves a cluster on this node. systemd starts it, as root.",
    (const struct option_row[]){
        {"cluster", 0, "FILE", "the cluster's file", set_file},
        {"name", 0, "NODE", "what that calls this node, if not by its host name", set_node},
        {0},
    },
};

static void exit_exhausted(const char *cause)
{
    fprintf(stderr, "muster-warden: %s\n", cause);
    _exit(STATUS_ERROR);
}

/* Users can read what is left, which MUSTER_SYSROOT is not among. */
static void clean_environment(const char *file)
{
    static const char *const kept[] = {
        "PATH",         "TZ",           "LD_LIBRARY_PATH", "HWLOC_*", "MUSTER_WINDOWS",
        "ASAN_OPTIONS", "LSAN_OPTIONS", "UBSAN_OPTIONS",   NULL};
    char *folder = xstrndup(file, (size_t)(basename(file) - file));
    char **entries = environ;

    environ = NULL;
    for (; *entries; entries++)
        if (env_entry_matches(*entries, kept))
            putenv(*entries);
    setenv(CHARTER_FOLDER_VARIABLE, folder, 1);
    free(folder);
}

static void on_reading(struct ev_loop *loop, ev_timer *watcher, int events)
{
    const struct warden *warden = watcher->data;

    energy_publish(warden->energy, warden->setting.folder);
}

static void count_energy(struct warden *warden, struct ev_loop *loop)
{
    warden->energy = energy_create(loop);
    if (!energy_is_counted(warden->energy))
        return;
    energy_publish(warden->energy, warden->setting.folder);
    setenv(ENERGY_VARIABLE, warden->setting.folder, 1);
    ev_timer_init(&warden->reading, on_reading, ENERGY_SECONDS, ENERGY_SECONDS);
    warden->reading.data = warden;
    ev_timer_start(loop, &warden->reading);
}

/* In a new guard, this ends the loop. */
static void on_order(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct warden *warden = watcher->data;
    struct confinement *confinement = &warden->confinement;
    int socket;

    if (orders_receive(watcher->fd, confinement, sizeof *confinement, &socket) < 0) {
        ev_io_stop(loop, watcher);
    } else if (socket >= 0 && fork() == 0) {
        confinement->cpus[sizeof confinement->cpus - 1] =
            confinement->rdma[sizeof confinement->rdma - 1] = '\0';
        warden->socket = socket;
        ev_break(loop, EVBREAK_ALL);
    } else if (socket >= 0) {
        close(socket);
    }
}

/* A guard that was killed has left its job. */
static void bury(const struct warden *warden, pid_t guard)
{
    char *path = enclosure_path(warden->setting.home, guard);

    guard_undo(&warden->setting, guard);
    enclosure_empty(path, 0);
    rmdir(path);
    free(path);
}

/* The daemon's end closes the guards' sockets, so all of them follow it. */
static void on_signal(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct warden *warden = watcher->data;
    struct signalfd_siginfo signal;
    int status;
    pid_t pid;

    if (warden->socket >= 0 || read(watcher->fd, &signal, sizeof signal) != sizeof signal)
        return;
    if (signal.ssi_signo != SIGCHLD && warden->daemon)
        kill(warden->daemon, SIGTERM);
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid != warden->daemon) {
            bury(warden, pid);
            continue;
        }
        warden->daemon = 0;
        warden->status = status ? STATUS_ERROR : 0;
    }
    if (pid < 0)
        ev_break(loop, EVBREAK_ALL);
}

static int start_daemon(struct warden *warden, struct ev_loop *loop, struct error *error)
{
    const struct charter *charter = warden->setting.charter;
    char *argv[] = {warden->setting.muster, "node", "--cluster", charter->path, "--name",
                    warden->node,           NULL};
    struct identity user = {0};
    sigset_t watched;
    uid_t uid;
    int ends[2] = {-1, -1};

    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGTERM);
    sigaddset(&watched, SIGINT);
    sigaddset(&watched, SIGHUP);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    signal(SIGCHLD, SIG_DFL);
    int signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    int result = charter_uid(charter, &uid, error) < 0 ? -1 : identity_find(&user, uid, error);
    if (result == 0 &&
        (signals < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ||
         (warden->daemon = fork()) < 0))
        result = error_system(error, "cannot start the node's daemon");
    if (result == 0 && warden->daemon == 0)
        identity_become(&user, argv, ends[1], STDERR_FILENO);
    identity_release(&user);
    if (result < 0)
        return -1;
    close(ends[1]);
    ev_io_init(&warden->orders, on_order, ends[0], EV_READ);
    ev_io_init(&warden->signals, on_signal, signals, EV_READ);
    warden->orders.data = warden->signals.data = warden;
    ev_io_start(loop, &warden->orders);
    ev_io_start(loop, &warden->signals);
    return 0;
}

static int serve(struct warden *warden, const struct charter *charter, struct error *error)
{
    char *own = process_own_path();
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof host - 1);
    warden->node = warden->node ? warden->node : xstrndup(host, strcspn(host, "."));
    warden->setting = (struct guard_setting){
        charter, warden->node, xasprintf("%.*smuster", (int)(basename(own) - own), own),
        .folder = xasprintf(RUN_FOLDER "/%s-%s", charter->name, warden->node)};
    free(own);
    clean_environment(charter->path);
    umask(022);
    if (chdir("/") < 0)
        return error_system(error, "cannot change to /");
    mkdir(RUN_FOLDER, 0755);
    mkdir(warden->setting.folder, 0755);
    if (custody_check(warden->setting.folder, 0, error) < 0 ||
        (charter->prolog && custody_check(charter->prolog, 0, error) < 0) ||
        (charter->epilog && custody_check(charter->epilog, 0, error) < 0) ||
        !(warden->setting.home = enclosure_claim(charter, error)))
        return -1;
    guard_undo(&warden->setting, 0);

    /* This kind of loop shares nothing with a forked child. */
    struct ev_loop *loop = ev_loop_new(EVBACKEND_POLL | EVFLAG_NOENV);
    count_energy(warden, loop);
    int result = start_daemon(warden, loop, error);
    if (result == 0)
        ev_run(loop, 0);
    energy_destroy(warden->energy);
    ev_loop_destroy(loop);
    if (warden->socket >= 0) {
        prctl(PR_SET_NAME, "muster-guard");
        close(warden->orders.fd);
        guard_run(&warden->setting, &warden->confinement, warden->socket);
    }
    return result;
}

int main(int argc, char **argv)
{
    static struct warden warden = {.socket = -1};
    struct charter *charter = NULL;
    struct error error;

    memory_on_exhaustion(exit_exhausted);
    for (int fd = 0; fd < 3; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    int result = options_parse(&table, argc, argv, &warden, &error);
    if (result == OPTIONS_ANSWERED)
        return 0;
    if (result >= 0 && (result < argc || !warden.file || geteuid() != 0))
        result = error_set(&error, "it is for root to run as: %s", table.usage);
    if (result >= 0 && warden.node &&
        (strlen(warden.node) > HANDSHAKE_LONGEST_NODE || !*warden.node || strchr(warden.node, '/')))
        result = error_set(&error, "'%s' is not a node's name", warden.node);
    if (result >= 0)
        result = (charter = custody_load_charter(warden.file, &error))
                     ? serve(&warden, charter, &error)
                     : -1;
    if (result < 0)
        fprintf(stderr, "muster-warden: %s\n", error.text);
    charter_destroy(charter);
    return result < 0 ? STATUS_ERROR : warden.status;
}
