#include "alloc/ledger.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "tests/unit/children.h"

enum {
    WORKERS = 12,
    THINGS = 4,
    NOBODY = 65534
};

/* A host name of its own keeps the test apart from real launches. */
static char host[64];
static char path[128];
static struct ev_loop *loop;

static int set_up(void **state)
{
    static int tests;

    snprintf(host, sizeof host, "test-%d-%d", getpid(), tests++);
    snprintf(path, sizeof path, "/dev/shm/muster-ledger-%u-%s", geteuid(), host);
    return (loop = ev_loop_new(0)) ? 0 : -1;
}

/* Every test fails that leaves the file behind. */
static int tear_down(void **state)
{
    ev_loop_destroy(loop);
    return unlink(path) == 0 ? -1 : 0;
}

static void count_change(void *changes)
{
    ++*(int *)changes;
}

static struct ledger *join(const char *job, const char *outer, int *changes)
{
    return ledger_create(
        &(struct ledger_setting){job, outer, host, loop, changes ? count_change : NULL, changes});
}

static void claim_cpus(struct ledger *ledger, const char *list)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();

    hwloc_bitmap_list_sscanf(cpus, list);
    do {
        ledger_begin(ledger);
        ledger_claim_cpus(ledger, cpus);
    } while (!ledger_commit(ledger));
    hwloc_bitmap_free(cpus);
}

static void assert_taken(struct ledger *ledger, const char *expected)
{
    char *list;

    ledger_begin(ledger);
    ledger_cancel(ledger);
    hwloc_bitmap_list_asprintf(&list, ledger_taken_cpus(ledger));
    assert_made(list, expected);
}

static int take_changes(int *changes)
{
    *changes = 0;
    ev_run(loop, EVRUN_NOWAIT);
    return *changes;
}

static void claims_add_up_and_end_with_their_launch(void **state)
{
    struct ledger *a = join("a", NULL, NULL);
    struct ledger *b = join("b", NULL, NULL);
    struct ledger *c = join("c", NULL, NULL);

    claim_cpus(a, "0-1");
    claim_cpus(a, "4");
    claim_cpus(b, "1-2");
    assert_taken(a, "1-2");
    assert_taken(c, "0-2,4");
    assert_int_equal(json_array_size(ledger_others(c)), 2);
    assert_int_equal(ledger_cpu_load(c, 1), 2);
    assert_int_equal(ledger_cpu_load(c, 3), 0);
    assert_int_equal(ledger_cpu_load(c, 1000), 0);
    ledger_begin(a);
    json_object_del(ledger_own(a), "cpus");
    ledger_cancel(a);
    assert_string_equal(json_string_value(json_object_get(ledger_own(a), "cpus")), "0-1,4");
    ledger_destroy(a);
    assert_taken(c, "1-2");
    ledger_destroy(b);
    assert_int_equal(access(path, F_OK), 0);
    ledger_destroy(c);
}

static void resources_are_shared_for_one_use(void **state)
{
    struct ledger *a = join("a", NULL, NULL);
    struct ledger *b = join("b", NULL, NULL);

    ledger_begin(a);
    ledger_claim_resource(a, "mic0", "offload");
    ledger_claim_resource(a, "mic1", LEDGER_EXCLUSIVE);
    ledger_claim_resource(a, "mic2", "offload");
    ledger_claim_resource(a, "mic2", "native");
    assert_true(ledger_commit(a));
    assert_taken(b, "");
    assert_true(ledger_is_available(b, "mic0", "offload"));
    assert_false(ledger_is_available(b, "mic0", "native"));
    assert_false(ledger_is_available(b, "mic1", LEDGER_EXCLUSIVE));
    assert_false(ledger_is_available(b, "mic2", "native"));
    assert_true(ledger_is_available(b, "mic3", LEDGER_EXCLUSIVE));
    assert_int_equal(ledger_resource_load(b, "mic0"), 1);
    ledger_destroy(a);
    ledger_destroy(b);
}

static void nested_launches_do_not_compete(void **state)
{
    struct ledger *all[] = {join("top", NULL, NULL), join("middle", "top", NULL),
                            join("bottom", "middle", NULL), join("sibling", "top", NULL)};
    const char *const claims[] = {"0", "2", "4", "6"};
    const char *const seen[] = {"", "6", "6", "2,4"};

    for (size_t i = 0; i < LENGTH(all); i++)
        claim_cpus(all[i], claims[i]);
    for (size_t i = 0; i < LENGTH(all); i++)
        assert_taken(all[i], seen[i]);
    for (size_t i = 0; i < LENGTH(all); i++)
        ledger_destroy(all[i]);
}

static void on_timeout(struct ev_loop *unused, ev_timer *timer, int events)
{
}

static void only_changes_wake_the_loop(void **state)
{
    int changes = 0;
    struct ledger *a = join("a", NULL, &changes);
    struct ledger *b = join("b", NULL, NULL);
    ev_timer timer;

    claim_cpus(a, "0");
    assert_int_equal(take_changes(&changes), 0);
    claim_cpus(b, "1");
    assert_int_equal(take_changes(&changes), 1);
    claim_cpus(b, "1");
    ledger_tidy(host);
    assert_int_equal(take_changes(&changes), 0);
    ev_timer_init(&timer, on_timeout, 0.2, 0);
    ev_timer_start(loop, &timer);
    unsigned before = ev_iteration(loop);
    while (ev_is_active(&timer))
        ev_run(loop, EVRUN_ONCE);
    assert_true(ev_iteration(loop) - before <= 2);
    ledger_destroy(b);
    assert_int_equal(take_changes(&changes), 1);
    ledger_destroy(a);
}

static void a_crowd_all_hear(void **state)
{
    struct ledger *crowd[70];
    int changes = 0;

    for (size_t i = 0; i < LENGTH(crowd); i++)
        claim_cpus(crowd[i] = join("a", NULL, &changes), "0");
    while (take_changes(&changes) > 0)
        continue;
    claim_cpus(crowd[0], "1");
    for (int turn = 0; turn < 3; turn++)
        ev_run(loop, EVRUN_NOWAIT);
    assert_int_equal(changes, LENGTH(crowd) - 1);
    for (size_t i = 0; i < LENGTH(crowd); i++)
        ledger_destroy(crowd[i]);
}

static void leaving_during_a_first_transaction_is_heard(void **state)
{
    int changes = 0;
    struct ledger *a = join("a", NULL, &changes);
    struct ledger *b = join("b", NULL, NULL);

    claim_cpus(b, "1");
    ledger_begin(a);
    ledger_destroy(b);
    assert_true(ledger_commit(a));
    assert_int_equal(take_changes(&changes), 1);
    ledger_destroy(a);
}

static void await_stop(pid_t pid)
{
    int status;

    assert_int_equal(waitpid(pid, &status, WUNTRACED), pid);
    assert_true(WIFSTOPPED(status));
}

/* It claims CPU 5, and stops in a transaction that would give that up for a GPU. Once continued,
 * it stops again, and then exits with the commit's result. */
static pid_t start_stopped_holder(void)
{
    pid_t pid = fork_child();

    if (pid == 0) {
        struct ledger *ledger = join("stopped", NULL, NULL);

        claim_cpus(ledger, "5");
        ledger_begin(ledger);
        json_object_del(ledger_own(ledger), "cpus");
        ledger_claim_resource(ledger, "gpu0", LEDGER_EXCLUSIVE);
        raise(SIGSTOP);
        bool committed = ledger_commit(ledger);
        raise(SIGSTOP);
        _exit(committed);
    }
    await_stop(pid);
    return pid;
}

static void a_stopped_holder_is_passed_over(void **state)
{
    pid_t pid = start_stopped_holder();
    struct ledger *a = join("a", NULL, NULL);

    assert_taken(a, "5");
    kill(pid, SIGCONT);
    await_stop(pid);
    assert_taken(a, "5");
    assert_true(ledger_is_available(a, "gpu0", LEDGER_EXCLUSIVE));
    kill(pid, SIGCONT);
    assert_int_equal(await_child(pid), false);
    ledger_destroy(a);
}

static void a_killed_holder_lapses_and_is_heard_of(void **state)
{
    int changes = 0;
    struct ledger *a = join("a", NULL, &changes);

    claim_cpus(a, "0");
    kill_child(start_stopped_holder());
    take_changes(&changes);
    assert_taken(a, "");
    ledger_tidy(host);
    assert_int_equal(take_changes(&changes), 1);
    ledger_destroy(a);

    kill_child(start_stopped_holder());
    assert_int_equal(access(path, F_OK), 0);
    ledger_tidy(host);
}

/* Who believes to hold what. A worker's marks are wiped before it is killed. */
struct contest {
    atomic_int holders[THINGS];
    atomic_int rounds;
    atomic_int clashes;
};

static int take_a_thing(struct ledger *ledger)
{
    int taken;

    do {
        ledger_begin(ledger);
        json_object_del(ledger_own(ledger), "resources");
        taken = -1;
        for (int thing = 0; thing < THINGS && taken < 0; thing++) {
            const char name[] = {(char)('a' + thing), '\0'};

            if (ledger_is_available(ledger, name, LEDGER_EXCLUSIVE)) {
                ledger_claim_resource(ledger, name, LEDGER_EXCLUSIVE);
                taken = thing;
            }
        }
    } while (!ledger_commit(ledger));
    /* One who is told that it is on its own is promised nothing. */
    return ledger_trouble(ledger) ? -1 : taken;
}

static pid_t start_worker(struct contest *contest)
{
    pid_t pid = fork_child();

    if (pid > 0)
        return pid;
    for (;;) {
        struct ledger *ledger = join("worker", NULL, NULL);

        for (int round = 0; round < 3; round++) {
            int thing = take_a_thing(ledger);

            contest->rounds++;
            if (thing < 0)
                continue;
            contest->clashes += atomic_exchange(&contest->holders[thing], getpid()) != 0;
            usleep(200);
            contest->holders[thing] = 0;
        }
        ledger_destroy(ledger);
    }
}

static void stop_worker(pid_t pid)
{
    kill(pid, SIGSTOP);
    await_stop(pid);
}

static void kill_worker(struct contest *contest, pid_t pid)
{
    stop_worker(pid);
    for (int thing = 0; thing < THINGS; thing++)
        atomic_compare_exchange_strong(&contest->holders[thing], &(int){pid}, 0);
    kill_child(pid);
}

static void run_contest(int count, double seconds)
{
    struct contest *contest = map_shared(sizeof *contest);
    pid_t workers[WORKERS];

    for (int i = 0; i < count; i++)
        workers[i] = start_worker(contest);
    for (double end = seconds_on(CLOCK_MONOTONIC) + seconds; seconds_on(CLOCK_MONOTONIC) < end;) {
        pid_t *victim = &workers[random_below(count)];
        int rounds = contest->rounds;

        if (random_below(10) == 0) {
            stop_worker(*victim);
            AWAIT(contest->rounds > rounds + WORKERS);
            kill(*victim, SIGCONT);
        } else {
            kill_worker(contest, *victim);
            *victim = start_worker(contest);
            AWAIT(contest->rounds > rounds);
        }
    }
    for (int i = 0; i < count; i++)
        kill_worker(contest, workers[i]);
    ledger_tidy(host);
    assert_int_equal(contest->clashes, 0);
    munmap(contest, sizeof *contest);
}

/* With two, the file is often removed and made again. */
static void nothing_is_given_twice_among_kills_and_stops(void **state)
{
    run_contest(WORKERS, 1);
    run_contest(2, 0.5);
}

static void plant_file(const char *name, mode_t mode)
{
    int fd = open(name, O_WRONLY | O_CREAT | O_EXCL, 0600);

    assert_int_equal(fchmod(fd, mode), 0);
    close(fd);
}

/* The launch goes on alone, and what is at the path is neither written nor removed. */
static void assert_refused(void)
{
    struct ledger *ledger = join("a", NULL, NULL);
    struct stat status;

    assert_contains(ledger_trouble(ledger) ? ledger_trouble(ledger) : "", path);
    claim_cpus(ledger, "0");
    assert_taken(ledger, "");
    ledger_destroy(ledger);
    ledger_tidy(host);
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_size, 0);
    assert_int_equal(unlink(path), 0);
}

static void only_a_private_file_is_used(void **state)
{
    char *target = xasprintf("%s-target", path);

    plant_file(path, 0660);
    assert_refused();
    assert_int_equal(mkfifo(path, 0600), 0);
    assert_refused();
    plant_file(target, 0600);
    assert_int_equal(symlink(target, path), 0);
    assert_refused();
    assert_int_equal(link(target, path), 0);
    assert_refused();
    unlink(target);
    free(target);
}

static void the_file_of_another_user_is_refused(void **state)
{
    plant_file(path, 0600);
    if (geteuid() != 0 || chown(path, NOBODY, NOBODY) < 0) {
        unlink(path);
        skip();
    }
    assert_refused();
}

static void rubbish_in_the_file_does_no_harm(void **state)
{
    int fd = open(path, O_WRONLY | O_CREAT, 0600);
    char rubbish[10000];

    memset(rubbish, 0xff, sizeof rubbish);
    assert_int_equal(write(fd, rubbish, sizeof rubbish), sizeof rubbish);
    close(fd);
    claims_add_up_and_end_with_their_launch(state);
}

static void launch(void)
{
    int changes = 0;
    struct ledger *ledger = join("a", NULL, &changes);

    claim_cpus(ledger, "0-3");
    ev_run(loop, EVRUN_NOWAIT);
    ledger_destroy(ledger);
    ledger_tidy(host);
}

static void make_and_remove_file(void)
{
    plant_file(path, 0600);
    unlink(path);
}

/* The best of many, since the machine may be busy. */
static double microseconds_for(void (*task)(void))
{
    double best = 1;

    for (int i = 0; i < 300; i++) {
        double began = seconds_on(CLOCK_MONOTONIC);

        task();
        double spent = seconds_on(CLOCK_MONOTONIC) - began;
        best = MIN(best, spent);
    }
    return best * 1e6;
}

/* The second bound is for slow and emulated machines. */
static void a_launch_pays_little(void **state)
{
#ifdef __SANITIZE_ADDRESS__
    skip();
#endif
    double file = microseconds_for(make_and_remove_file);

    assert_in_range(microseconds_for(launch), 0, MAX(300, 50 * file));
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(claims_add_up_and_end_with_their_launch),
        TEST(resources_are_shared_for_one_use),
        TEST(nested_launches_do_not_compete),
        TEST(only_changes_wake_the_loop),
        TEST(a_crowd_all_hear),
        TEST(leaving_during_a_first_transaction_is_heard),
        TEST(a_stopped_holder_is_passed_over),
        TEST(a_killed_holder_lapses_and_is_heard_of),
        TEST(nothing_is_given_twice_among_kills_and_stops),
        TEST(only_a_private_file_is_used),
        TEST(the_file_of_another_user_is_refused),
        TEST(rubbish_in_the_file_does_no_harm),
        TEST(a_launch_pays_little),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
