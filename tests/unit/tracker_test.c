/* The cgroup tests are skipped where no group can be made. EXPECTED_TRACKER, if set, names the
 * back end that this node must choose by itself. */
#include <errno.h>
#include <limits.h>

#include "base/knob.h"
#include "tests/unit/tracked_job.h"

#define LIMIT (64 * SIZE_MIB)

/* Returns the wait status, once the child has ended and the tracker is told. */
static int sample_until_end(struct job *job, pid_t pid)
{
    struct remains remains = {pid, getpgid(pid)};

    AWAIT((tracker_sample(job->tracker),
           wait4(pid, &remains.wait_status, WNOHANG, &remains.usage) == pid));
    tracker_reaped(job->tracker, &remains);
    return remains.wait_status;
}

static struct tracked find_process(struct job *job, pid_t pid, size_t expected_count)
{
    size_t count;
    struct tracked *all = tracker_list(job->tracker, &count);
    struct tracked found = {0};

    for (size_t i = 0; i < count; i++)
        if (all[i].process.pid == pid)
            found = all[i];
    free(all);
    assert_int_equal(count, expected_count);
    assert_int_equal(found.process.pid, pid);
    return found;
}

static double cpu_seconds(const struct job *job, int rank)
{
    struct usage usage = tracker_usage(job->tracker, rank);

    return usage.user_seconds + usage.system_seconds;
}

/* The job's group, or "". */
static void find_group(const struct job *job, char path[PATH_MAX])
{
    char *note = xasprintf("%s/cgroup", scratch_path(job->scratch));
    ssize_t length = readlink(note, path, PATH_MAX - 1);

    path[length < 0 ? 0 : length] = '\0';
    free(note);
}

static void leave_orphans(struct board *board)
{
    if (fork() == 0) {
        if (fork() == 0) {
            prctl(PR_SET_NAME, "a) R 1 (b");
            board->pids[0] = getpid();
            report_and_idle(board);
        }
        if (fork() == 0) {
            setsid();
            board->pids[1] = getpid();
            report_and_idle(board);
        }
        await_go(board, 1);
        _exit(0);
    }
    wait(NULL);
    report_and_idle(board);
}

static void orphans_stay_with_their_rank(void **state)
{
    struct job *job = track_job(state);
    pid_t first = start_rank(job, report_and_idle);

    start_rank(job, leave_orphans);
    AWAIT(job->board->ready == 3);
    assert_int_equal(find_process(job, first, 5).rank, 0);
    job->board->go = 1;
    AWAIT(job->board->ready == 4);
    for (int i = 0; i < 2; i++) {
        struct tracked orphan = find_process(job, job->board->pids[i], 4);

        assert_int_equal(orphan.rank, 1);
        assert_int_equal(orphan.process.parent, getpid());
    }
}

static void unseen_daemons_belong_to_the_job(void **state)
{
    struct job *job = track_job(state);

    job->board->go = 1;
    start_rank(job, leave_orphans);
    AWAIT(job->board->ready == 3);
    assert_int_equal(find_process(job, job->board->pids[0], 3).rank, 0);
    assert_int_equal(find_process(job, job->board->pids[1], 3).rank,
                     strcmp(job->backend, "cgroup") == 0 ? 0 : TRACKER_STRAY);
}

/* The rank, a child that it waits for, and one that it leaves behind each use 0.1 s. */
static void burn_in_three(struct board *board)
{
    pid_t child = fork();

    if (child > 0 && fork() == 0) {
        burn(0.1);
        board->pids[0] = getpid();
        await_go(board, 2);
        _exit(0);
    }
    burn(0.1);
    if (child == 0)
        _exit(0);
    await_child(child);
    board->ready++;
    await_go(board, 1);
}

static void cpu_time_counts_each_process_once(void **state)
{
    struct job *job = track_job(state);
    pid_t pid = start_rank(job, burn_in_three);
    struct rusage before;
    struct rusage after;

    getrusage(RUSAGE_CHILDREN, &before);
    start_rank(job, report_and_idle);
    AWAIT(job->board->ready == 2 && job->board->pids[0]);
    tracker_sample(job->tracker);
    assert_true(cpu_seconds(job, 0) > 0.22);
    job->board->go = 1;
    sample_until_end(job, pid);
    job->board->go = 2;
    sample_until_end(job, job->board->pids[0]);
    tracker_sample(job->tracker);
    getrusage(RUSAGE_CHILDREN, &after);
    double spent = (double)(after.ru_utime.tv_sec + after.ru_stime.tv_sec - before.ru_utime.tv_sec -
                            before.ru_stime.tv_sec) +
                   (double)(after.ru_utime.tv_usec + after.ru_stime.tv_usec -
                            before.ru_utime.tv_usec - before.ru_stime.tv_usec) /
                       1e6;
    assert_true(cpu_seconds(job, 0) > 0.29 && cpu_seconds(job, 0) < spent + 0.05);
    assert_true(cpu_seconds(job, 1) < cpu_seconds(job, 0) / 2);
    assert_float_equal(cpu_seconds(job, TRACKER_JOB), cpu_seconds(job, 0) + cpu_seconds(job, 1),
                       0.02);
}

static void rise_and_fall(struct board *board)
{
    char *memory = occupy(40, MAP_PRIVATE);

    board->ready++;
    await_go(board, 1);
    munmap(memory, 40 * SIZE_MIB);
    report_and_idle(board);
}

static void memory_falls_and_its_peak_stays(void **state)
{
    struct job *job = track_job(state);

    start_rank(job, rise_and_fall);
    for (int step = 1; step <= 2; step++) {
        AWAIT(job->board->ready == step);
        tracker_sample(job->tracker);
        for (int rank = TRACKER_JOB; rank <= 0; rank++) {
            struct usage usage = tracker_usage(job->tracker, rank);

            assert_in_range(usage.peak_bytes / SIZE_MIB, 40, 63);
            assert_in_range(usage.memory_bytes / SIZE_MIB, step == 1 ? 40 : 0, step == 1 ? 63 : 23);
        }
        job->board->go = 1;
    }
}

static void a_peak_between_samples_is_caught(void **state)
{
    struct job *job = track_job(state);

    job->board->go = 1;
    pid_t pid = start_rank(job, rise_and_fall);
    AWAIT(job->board->ready == 2);
    kill(pid, SIGKILL);
    sample_until_end(job, pid);
    assert_true(tracker_usage(job->tracker, 0).peak_bytes >= 38 * SIZE_MIB);
    assert_int_equal(job->kills, 0);
}

static void expect_kill(void **state, rank_fn *body)
{
    struct job *job = track_job(state);

    tracker_limit(job->tracker, LIMIT);
    pid_t innocent = start_rank(job, report_and_idle);
    AWAIT(job->board->ready == 1);
    assert_int_equal(sample_until_end(job, start_rank(job, body)), SIGKILL);
    tracker_sample(job->tracker);
    assert_int_equal(job->kills, 1);
    assert_int_equal(job->killed_rank, 1);
    assert_in_range(tracker_usage(job->tracker, 1).peak_bytes / SIZE_MIB, 48, 128);
    assert_int_equal(waitpid(innocent, NULL, WNOHANG), 0);
}

static void a_hog_is_killed(void **state)
{
    expect_kill(state, hog);
}

static void wrap_hog(struct board *board)
{
    if (fork() == 0)
        hog(board);
    idle();
}

static void a_hog_is_killed_with_its_wrapper(void **state)
{
    expect_kill(state, wrap_hog);
}

static void share_among_four(struct board *board)
{
    char *shared = occupy(16, MAP_SHARED);

    occupy(16, MAP_PRIVATE);
    for (int doubling = 0; doubling < 2; doubling++)
        if (fork() < 0)
            _exit(1);
    touch(shared, 16);
    report_and_idle(board);
}

/* Their resident sizes add up to more than twice the limit. */
static void forks_and_shared_pages_do_not_kill(void **state)
{
    struct job *job = track_job(state);

    tracker_limit(job->tracker, LIMIT - SIZE_MIB);
    start_rank(job, share_among_four);
    AWAIT((tracker_sample(job->tracker), job->board->ready == 4 || job->kills));
    tracker_sample(job->tracker);
    assert_int_equal(job->kills, 0);
    assert_in_range(tracker_usage(job->tracker, 0).memory_bytes / SIZE_MIB, 32, 63);
}

static void copy_in_a_child(struct board *board)
{
    char *memory = occupy(40, MAP_PRIVATE);

    board->ready++;
    await_go(board, 1);
    if (fork() == 0)
        touch(memory, 40);
    report_and_idle(board);
}

static void a_real_doubling_kills_only_when_it_lasts(void **state)
{
    struct job *job = track_job(state);

    tracker_limit(job->tracker, LIMIT);
    pid_t pid = start_rank(job, copy_in_a_child);
    AWAIT(job->board->ready == 1);
    double forked = seconds_on(CLOCK_BOOTTIME);
    job->board->go = 1;
    assert_int_equal(sample_until_end(job, pid), SIGKILL);
    assert_true(seconds_on(CLOCK_BOOTTIME) - forked > 0.95);
}

static void the_kernel_enforces_without_samples(void **state)
{
    struct job *job = track_job(state);
    struct remains remains = {0};
    char group[PATH_MAX];

    find_group(job, group);
    if (knob_number(group, "memory.current") < 0)
        skip();
    tracker_limit(job->tracker, LIMIT);
    remains.pid = start_rank(job, wrap_hog);
    AWAIT(waitpid(remains.pid, &remains.wait_status, WNOHANG) > 0);
    assert_int_equal(tracker_reaped(job->tracker, &remains), 0);
    assert_int_equal(job->kills, 1);
    tracker_limit(job->tracker, 0);
    assert_made(knob_read(group, "memory.max"), "max");
}

static void cleaning_removes_groups_that_are_in_use(void **state)
{
    struct job *job = track_job(state);
    pid_t pid = start_rank(job, report_and_idle);
    char group[PATH_MAX];

    AWAIT(job->board->ready == 1);
    find_group(job, group);
    if (knob_write(group, "cgroup.kill", "0") < 0 && errno == ENOENT)
        skip();
    tracker_clean(scratch_path(job->scratch));
    assert_int_equal(access(group, F_OK), -1);
    assert_int_equal(await_child(pid), -1);
}

static void the_choice_follows_the_node(void **state)
{
    struct job *job = track_job(state);
    const char *expected = getenv("EXPECTED_TRACKER");
    struct error error;

    if (expected)
        assert_string_equal(tracker_backend(job->tracker), expected);
    if (strcmp(tracker_backend(job->tracker), "procfs") == 0) {
        assert_null(tracker_create(&(struct tracker_setting){"cgroup", scratch_path(job->scratch)},
                                   &error));
        assert_contains(error.text, "cannot track processes by cgroup: ");
    }
    assert_int_equal(tracker_check_backend("ps", &error), -1);
    assert_contains(error.text, "auto, cgroup, procfs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOR_BOTH_BACKENDS(orphans_stay_with_their_rank),
        FOR_BOTH_BACKENDS(unseen_daemons_belong_to_the_job),
        FOR_BOTH_BACKENDS(cpu_time_counts_each_process_once),
        FOR_BOTH_BACKENDS(memory_falls_and_its_peak_stays),
        FOR_BOTH_BACKENDS(a_peak_between_samples_is_caught),
        FOR_BOTH_BACKENDS(a_hog_is_killed),
        FOR_BOTH_BACKENDS(a_hog_is_killed_with_its_wrapper),
        FOR_BOTH_BACKENDS(forks_and_shared_pages_do_not_kill),
        JOB_TEST(a_real_doubling_kills_only_when_it_lasts, "procfs"),
        JOB_TEST(the_kernel_enforces_without_samples, "cgroup"),
        JOB_TEST(cleaning_removes_groups_that_are_in_use, "cgroup"),
        JOB_TEST(the_choice_follows_the_node, "auto"),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
