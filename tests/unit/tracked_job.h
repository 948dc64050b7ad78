/* What an agent does for a tracker, and things for ranks to do. */
#pragma once

#include <stdatomic.h>

#include "base/size.h"
#include "launcher/agent/scratch.h"
#include "launcher/usage/tracker.h"
#include "tests/unit/children.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>

/* Ranks are forks of the test, so the memory that it has freed must not pile up. */
const char *__asan_default_options(void)
{
    return "quarantine_size_mb=1";
}
#endif

/* Shared with the ranks. */
struct board {
    atomic_int ready;
    atomic_int go;
    atomic_int pids[4];
};

struct job {
    const char *backend;
    struct scratch *scratch;
    struct board *board;
    struct tracker *tracker;
    int kills;
    int killed_rank;
};

typedef void rank_fn(struct board *board);

/* The initial state is the name of a back end. */
static inline int set_up_job(void **state)
{
    struct job *job = xmalloc(sizeof *job);
    struct error error;

    *job = (struct job){*state, scratch_create(&error), map_shared(sizeof *job->board)};
    *state = job;
    return job->scratch ? prctl(PR_SET_CHILD_SUBREAPER, 1) : -1;
}

static inline int tear_down_job(void **state)
{
    struct job *job = *state;

    family_sweep();
    tracker_destroy(job->tracker);
    tracker_clean(scratch_path(job->scratch));
    scratch_remove(job->scratch);
    scratch_destroy(job->scratch);
    munmap(job->board, sizeof *job->board);
    free(job);
    return 0;
}

#define BACKEND_TEST(test, backend, set_up, tear_down)                                             \
    ((struct CMUnitTest){#test " (" backend ")", test, set_up, tear_down, backend})
#define JOB_TEST(test, backend) BACKEND_TEST(test, backend, set_up_job, tear_down_job)
#define FOR_BOTH_BACKENDS(test) JOB_TEST(test, "procfs"), JOB_TEST(test, "cgroup")

static inline void count_kill(void *context, int rank, bool at_limit)
{
    struct job *job = context;

    job->kills++;
    job->killed_rank = rank;
    assert_true(at_limit);
}

/* Skips the test where cgroups cannot be made. */
static inline struct job *track_job(void **state)
{
    struct job *job = *state;
    struct error error;

    job->tracker =
        tracker_create(&(struct tracker_setting){job->backend, scratch_path(job->scratch), true,
                                                 .killed = count_kill, .context = job},
                       &error);
    if (!job->tracker) {
        assert_string_equal(job->backend, "cgroup");
        skip();
    }
    return job;
}

static inline pid_t fork_rank(struct job *job, int door, rank_fn *body)
{
    pid_t pid = fork_child();

    if (pid == 0) {
        if (setpgid(0, 0) < 0 || tracker_enter(door) < 0)
            _exit(99);
        body(job->board);
        _exit(0);
    }
    if (door >= 0)
        close(door);
    return pid;
}

static inline pid_t start_rank(struct job *job, rank_fn *body)
{
    struct error error;
    int door;
    int rank = tracker_add(job->tracker, &door, &error);

    assert_true(rank >= 0);
    pid_t pid = fork_rank(job, door, body);
    tracker_started(job->tracker, rank, pid);
    return pid;
}

static inline void await_go(struct board *board, int step)
{
    while (board->go < step)
        usleep(1000);
}

static inline void report_and_idle(struct board *board)
{
    board->ready++;
    idle();
}

static inline void burn(double seconds)
{
    for (double end = seconds_on(CLOCK_PROCESS_CPUTIME_ID) + seconds;
         seconds_on(CLOCK_PROCESS_CPUTIME_ID) < end;)
        continue;
}

static inline void touch(volatile char *memory, int mebibytes)
{
    for (int64_t at = 0; at < mebibytes * SIZE_MIB; at += 4096)
        memory[at]++;
}

/* `sharing` is MAP_PRIVATE or MAP_SHARED. */
static inline char *occupy(int mebibytes, int sharing)
{
    char *memory = mmap(NULL, (size_t)(mebibytes * SIZE_MIB), PROT_READ | PROT_WRITE,
                        sharing | MAP_ANONYMOUS, -1, 0);

    touch(memory, mebibytes);
    return memory;
}

static inline void hog(struct board *board)
{
    occupy(96, MAP_PRIVATE);
    idle();
}
