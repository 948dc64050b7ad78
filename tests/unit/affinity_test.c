#include "launcher/usage/affinity.h"

#include <pthread.h>
#include <sched.h>

#include "tests/unit/tracked_job.h"

/* Two CPUs that this test may use. */
static int cpus[2];

enum {
    FIRST = 1,
    SECOND = 2,
    BOTH = 3
};

static void pin(int which)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    for (int i = 0; i < 2; i++)
        if (which >> i & 1)
            CPU_SET(cpus[i], &set);
    sched_setaffinity(0, sizeof set, &set);
}

static int mask_of(pid_t thread)
{
    cpu_set_t set;

    assert_int_equal(sched_getaffinity(thread, sizeof set, &set), 0);
    return (CPU_ISSET(cpus[0], &set) ? FIRST : 0) | (CPU_ISSET(cpus[1], &set) ? SECOND : 0);
}

static void pin_to_both_or_skip(void)
{
    cpu_set_t set;
    int found = 0;

    sched_getaffinity(0, sizeof set, &set);
    for (int cpu = 0; cpu < CPU_SETSIZE && found < 2; cpu++)
        if (CPU_ISSET(cpu, &set))
            cpus[found++] = cpu;
    if (found < 2)
        skip();
    pin(BOTH);
}

static int move_first_rank(struct job *job, int from, int to)
{
    hwloc_bitmap_t masks[] = {hwloc_bitmap_alloc(), hwloc_bitmap_alloc()};

    for (int i = 0; i < 2; i++) {
        if (from >> i & 1)
            hwloc_bitmap_set(masks[0], (unsigned)cpus[i]);
        if (to >> i & 1)
            hwloc_bitmap_set(masks[1], (unsigned)cpus[i]);
    }
    int moved = affinity_move(job->tracker, &(struct affinity_move){0, masks[0], masks[1]}, 1);
    hwloc_bitmap_free(masks[0]);
    hwloc_bitmap_free(masks[1]);
    return moved;
}

/* Thread N pins itself to mask N, of which BOTH is no change. */
static void *run_thread(void *context)
{
    static atomic_int threads;
    struct board *board = context;
    int which = ++threads;

    pin(which);
    board->pids[which] = gettid();
    report_and_idle(board);
    return NULL;
}

static void start_threads_and_a_child(struct board *board)
{
    pthread_t thread;

    if (fork() == 0) {
        board->pids[0] = getpid();
        report_and_idle(board);
    }
    for (int i = 0; i < 3; i++)
        pthread_create(&thread, NULL, run_thread, board);
    idle();
}

static void only_unpinned_threads_move(void **state)
{
    static const int masks[] = {BOTH, FIRST, BOTH, SECOND, FIRST, BOTH};
    struct job *job = track_job(state);

    pin_to_both_or_skip();
    pid_t rank = start_rank(job, start_threads_and_a_child);
    pid_t other = start_rank(job, report_and_idle);
    AWAIT(job->board->ready == 5);
    for (size_t i = 1; i < LENGTH(masks); i++) {
        assert_int_equal(move_first_rank(job, masks[i - 1], masks[i]), 3);
        assert_int_equal(mask_of(rank), masks[i]);
        assert_int_equal(mask_of(job->board->pids[0]), masks[i]);
        assert_int_equal(mask_of(job->board->pids[BOTH]), masks[i]);
        assert_int_equal(mask_of(job->board->pids[FIRST]), FIRST);
        assert_int_equal(mask_of(job->board->pids[SECOND]), SECOND);
        assert_int_equal(mask_of(other), BOTH);
    }
    assert_int_equal(move_first_rank(job, BOTH, BOTH), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {FOR_BOTH_BACKENDS(only_unpinned_threads_move)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
