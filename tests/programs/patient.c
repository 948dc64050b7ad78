/* A rank without MPI that says "ready", and then is in one state or another.
 * usage: patient wait|rest|spin|block|crash|pin
 * `wait` ends well with SIGUSR1, and badly if its system call is interrupted, as gdb does.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

static char pinned[512 << 10];

__attribute__((noinline)) static int await_signal(const sigset_t *signals)
{
    struct epoll_event event = {EPOLLIN};
    int poller = epoll_create1(0);

    epoll_ctl(poller, EPOLL_CTL_ADD, signalfd(-1, signals, 0), &event);
    return epoll_wait(poller, &event, 1, -1) == 1 ? 0 : 9;
}

/* It is mostly in the vDSO. */
__attribute__((noinline)) static void spin(void)
{
    while (clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0}) == 0)
        continue;
}

/* The parent of a vfork() is in state D. */
__attribute__((noinline)) static void block(void)
{
    if (vfork() == 0) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        pause();        /* NOLINT(clang-analyzer-unix.Vfork) */
        _exit(0);
    }
}

__attribute__((noinline)) static void crash(int *volatile nowhere)
{
    *nowhere = 1; /* NOLINT(clang-analyzer-core.NullDereference) */
}

int main(int argc, char **argv)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    if (strcmp(argv[1], "pin") == 0)
        mlock(pinned, sizeof pinned);
    puts("ready");
    fflush(stdout);
    while (strcmp(argv[1], "rest") == 0)
        pause();
    if (strcmp(argv[1], "spin") == 0)
        spin();
    if (strcmp(argv[1], "block") == 0)
        block();
    if (strcmp(argv[1], "crash") == 0)
        crash(NULL);
    return await_signal(&signals);
}
