#include "launcher/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/quantity.h"

struct birth {
    const struct process_setting *setting;
    pid_t parent;
    int failure;
};

static int place_descriptors(const struct process_setting *setting)
{
    for (int fd = 0; fd < 3; fd++) {
        int from = setting->stdio[fd];

        if (from == PROCESS_NULL)
            from = open("/dev/null", O_RDWR | O_CLOEXEC);
        if (from != fd && dup2(from, fd) < 0)
            return -1;
    }
    return setting->extra_to ? dup2(setting->extra_from, setting->extra_to) : 0;
}

/* Shares its parent's memory until the exec, so it makes system calls and nothing else. */
__attribute__((no_sanitize("address", "thread"))) static int become(void *argument)
{
    struct birth *birth = argument;
    const struct process_setting *setting = birth->setting;
    sigset_t none;

    sigemptyset(&none);
    if (!setting->outlives_parent)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == birth->parent && (setting->new_session ? setsid() : setpgid(0, 0)) >= 0 &&
        place_descriptors(setting) >= 0 &&
        (!setting->directory || chdir(setting->directory) == 0) &&
        (!setting->open_files || setrlimit(RLIMIT_NOFILE, setting->open_files) == 0) &&
        (!setting->cpus || sched_setaffinity(0, setting->cpus_size, setting->cpus) == 0) &&
        sigprocmask(SIG_SETMASK, &none, NULL) == 0)
        execve(setting->path, setting->argv, setting->env ? setting->env : environ);
    birth->failure = errno ? errno : ESRCH;
    return 1;
}

/* posix_spawn() can set neither the CPUs nor the signal for the parent's death. */
pid_t process_start(const struct process_setting *setting)
{
    static _Alignas(64) char stack[64 * 1024];
    struct birth birth = {setting, getpid(), 0};
    pid_t pid = clone(become, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &birth);

    if (pid < 0 || !birth.failure)
        return pid;
    waitpid(pid, NULL, 0);
    errno = birth.failure;
    return -1;
}

char *process_describe_end(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return xasprintf("exited with status %d", WEXITSTATUS(wait_status));
    char *name = quantity_signal_name(WTERMSIG(wait_status));
    char *text = xasprintf("was killed by %s (%s%s)", name, strsignal(WTERMSIG(wait_status)),
                           WCOREDUMP(wait_status) ? ", core dumped" : "");
    free(name);
    return text;
}

char *process_own_path(void)
{
    char *path = realpath("/proc/self/exe", NULL);

    return path ? path : xstrdup(program_invocation_name);
}
