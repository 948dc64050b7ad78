/* Real processes for tests. They leave through _exit(), and never assert. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/unit/unit.h"

/* Only a failing test waits this long. */
#define PATIENCE_SECONDS 60

static inline double seconds_on(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline void rest_since(double began)
{
    assert_true(seconds_on(CLOCK_MONOTONIC) - began < PATIENCE_SECONDS);
    usleep(1000);
}

#define AWAIT(condition)                                                                           \
    for (double began = seconds_on(CLOCK_MONOTONIC); !(condition);)                                \
    rest_since(began)

/* A fork whose child dies with the test. */
static inline pid_t fork_child(void)
{
    pid_t pid = fork();

    assert_true(pid >= 0);
    if (pid == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return pid;
}

static inline void kill_child(pid_t pid)
{
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
}

/* The child's exit status, or -1. */
static inline int await_child(pid_t pid)
{
    int status;

    return waitpid(pid, &status, 0) == pid && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* The alarm is for those that outlive a crashed test. */
static inline _Noreturn void idle(void)
{
    alarm(2 * PATIENCE_SECONDS);
    for (;;)
        pause();
}

/* Zeroed memory that children share. */
static inline void *map_shared(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        abort();
    return memory;
}
