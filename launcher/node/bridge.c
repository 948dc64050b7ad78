#include "launcher/node/bridge.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "launcher/node/inventory.h"
#include "launcher/node/listener.h"
#include "launcher/pool/route.h"
#include "launcher/protocol.h"

/* Another bridge may have bound the name, and not listen yet. */
enum {
    TRIES = 500,
    PAUSE_MICROSECONDS = 10000
};

static void let_go_of_stdio(void)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);

    for (int fd = 0; fd < 3; fd++)
        dup2(null, fd);
    close(null);
}

static void close_inherited(int kept)
{
    DIR *folder = opendir("/proc/self/fd");

    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);

        if (fd > STDERR_FILENO && fd != kept && fd != dirfd(folder))
            close(fd);
    }
    if (folder)
        closedir(folder);
}

/* Without cgroups, Slurm ends a step by its process group, which the daemon has left. */
static void follow_step(void)
{
    const char *task = getenv("SLURM_TASK_PID");

    if (task && strtol(task, NULL, 10) == getppid())
        prctl(PR_SET_PDEATHSIG, SIGTERM);
}

/* Returns like fork(), but in the daemon only when that has run. The survey comes first, so that
 * its failure is told to musterd. */
static pid_t start_daemon(const struct daemon_setting *setting, int listener, struct error *error)
{
    json_t *inventory = inventory_take(error);
    pid_t pid = inventory ? fork() : -1;

    if (inventory && pid < 0)
        error_system(error, "cannot start the node's daemon");
    if (pid == 0) {
        follow_step();
        setsid();
        let_go_of_stdio();
        close_inherited(listener);
        /* The kernel tells callers the pid of whoever has listened last. */
        if (chdir("/") == 0 && listen(listener, SOMAXCONN) == 0)
            daemon_run(setting, listener, inventory);
    }
    json_decref(inventory);
    close(listener);
    return pid;
}

static bool pass_on(int from, int to)
{
    char bytes[64 << 10];
    ssize_t got = read(from, bytes, sizeof bytes);

    if (got < 0)
        return errno == EAGAIN || errno == EINTR;
    return got > 0 && file_write_fd(to, bytes, (size_t)got) == 0;
}

/* A write may block, since both ends read at all times. */
static void carry(int link)
{
    struct pollfd ends[] = {{link, POLLIN}, {STDIN_FILENO, POLLIN}};

    signal(SIGPIPE, SIG_IGN);
    while (poll(ends, LENGTH(ends), -1) > 0 && (!ends[0].revents || pass_on(link, STDOUT_FILENO)) &&
           (!ends[1].revents || pass_on(STDIN_FILENO, link)))
        continue;
    close(link);
}

int bridge_run(const struct daemon_setting *setting, struct error *error)
{
    pid_t daemon = 0;
    int link;

    if (file_write_fd(STDOUT_FILENO, GREETING, strlen(GREETING)) < 0)
        return error_system(error, "cannot greet musterd");
    for (int tries = 0; (link = route_connect(setting->relay, &(pid_t){0}, error)) < 0; tries++) {
        if (errno != ECONNREFUSED || daemon || tries == TRIES)
            return -1;
        int listener = listener_open(setting->relay, error);
        if (listener < 0 && errno != EADDRINUSE)
            return -1;
        if (listener < 0)
            usleep(PAUSE_MICROSECONDS);
        else if ((daemon = start_daemon(setting, listener, error)) <= 0)
            return daemon;
    }
    carry(link);
    /* Slurm kills what a step leaves behind, so this one lasts as long as its daemon. */
    if (daemon && getenv("SLURM_STEP_ID")) {
        let_go_of_stdio();
        waitpid(daemon, NULL, 0);
    }
    return 0;
}
