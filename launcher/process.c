#include "launcher/process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/quantity.h"
#include "launcher/protocol.h"
#include "launcher/usage/tracker.h"

/* ThreadSanitizer takes clone() for a fork, and cannot have a thread's state in use twice. */
#ifdef __SANITIZE_THREAD__
int __clone(int (*start)(void *), void *stack, int flags, void *argument, ...);
#define clone(start, stack, flags, ...) __clone(start, stack, (flags) | CLONE_VFORK, __VA_ARGS__)
#endif

struct birth {
    _Alignas(16) char stack[32 << 10];
    struct process_setting setting;
    pid_t parent;
    pid_t pid;
    int failure;
    _Atomic int sharing; /* the kernel clears it when the child has left this memory */
};

static int place_descriptors(const struct process_setting *setting)
{
    for (int fd = 0; fd < 3; fd++) {
        int from = setting->stdio[fd];

        if (from == PROCESS_NULL) {
            close(fd); /* open() takes the lowest free number */
            from = open("/dev/null", O_RDWR);
        }
        if (from < 0 || (from != fd && dup2(from, fd) < 0))
            return -1;
    }
    if (setting->extra_to && dup2(setting->extra_from, setting->extra_to) < 0)
        return -1;
    /* They first step aside, since some may stand where others are to go. */
    for (int i = 0; i < setting->passed_count; i++)
        setting->passed[i] =
            fcntl(setting->passed[i], F_DUPFD_CLOEXEC, setting->passed_to + setting->passed_count);
    for (int i = 0; i < setting->passed_count; i++)
        if (setting->passed[i] < 0 || dup2(setting->passed[i], setting->passed_to + i) < 0)
            return -1;
    return 0;
}

static int take_place(const struct process_place *place)
{
    if ((place->door > 0 && tracker_enter(place->door) < 0) ||
        (place->cpus && sched_setaffinity(0, place->cpus_size, place->cpus) < 0))
        return -1;
    return place->nodes
               ? (int)syscall(SYS_set_mempolicy, place->policy, place->nodes, place->node_bits)
               : 0;
}

/* Shares its parent's memory until the exec, so it makes system calls and nothing else. It shares
 * errno too, which neither side sets unless it fails. */
__attribute__((no_sanitize("address", "thread"))) static int become(void *argument)
{
    struct birth *birth = argument;
    const struct process_setting *setting = &birth->setting;
    sigset_t none;

    sigemptyset(&none);
    if (!setting->outlives_parent)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == birth->parent && (setting->new_session ? setsid() : setpgid(0, 0)) >= 0 &&
        take_place(&setting->place) == 0 && place_descriptors(setting) >= 0 &&
        (!setting->takes_terminal || ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0) &&
        (!setting->directory || chdir(setting->directory) == 0) &&
        (!setting->open_files || setrlimit(RLIMIT_NOFILE, setting->open_files) == 0) &&
        (!setting->is_held || syscall(SYS_ptrace, PTRACE_TRACEME, 0, 0, 0) == 0) &&
        sigprocmask(SIG_SETMASK, &none, NULL) == 0)
        execve(setting->path, setting->argv, setting->env ? setting->env : environ);
    birth->failure = errno ? errno : ESRCH;
    return 1;
}

/* posix_spawn() can set neither the CPUs nor the signal for the parent's death. */
struct birth *process_begin(const struct process_setting *setting)
{
    struct birth *birth = xmalloc(sizeof *birth);

    birth->setting = *setting;
    birth->parent = getpid();
    birth->failure = 0;
    birth->sharing = 1;
    birth->pid =
        clone(become, birth->stack + sizeof birth->stack, CLONE_VM | CLONE_CHILD_CLEARTID | SIGCHLD,
              birth, NULL, NULL, &birth->sharing);
    if (birth->pid < 0) {
        birth->failure = errno;
        birth->sharing = 0;
    }
    return birth;
}

/* A traced process stops behind its exec. Its death is only looked at, and left to the caller. */
static void hold(pid_t pid)
{
    waitid(P_PID, (id_t)pid, &(siginfo_t){0}, WSTOPPED | WEXITED | WNOWAIT);
    ptrace(PTRACE_DETACH, pid, NULL, (long)SIGSTOP);
}

pid_t process_await(struct birth *birth)
{
    while (birth->sharing)
        syscall(SYS_futex, &birth->sharing, FUTEX_WAIT, 1, NULL);
    pid_t pid = birth->pid;
    int failure = birth->failure;

    if (!failure && birth->setting.is_held)
        hold(pid);
    free(birth);
    if (failure && pid > 0)
        waitpid(pid, NULL, 0);
    errno = failure;
    return failure ? -1 : pid;
}

pid_t process_start(const struct process_setting *setting)
{
    return process_await(process_begin(setting));
}

int process_status_for(int failure)
{
    if (failure == EAGAIN || failure == ENOMEM || failure == EMFILE || failure == ENFILE)
        return STATUS_ERROR;
    return failure == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

int process_find_descriptors(int above, int count)
{
    int first = above + 1;

    for (int fd = first; fd < first + count; fd++)
        if (fcntl(fd, F_GETFD) == 0)
            first = fd + 1;
    return first;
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
