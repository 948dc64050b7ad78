#include <malloc.h>
#include <math.h>

#include "tests/unit/made_pool.h"

#define FOUR_CORES "pack:2 numa:1 core:2 pu:1"
#define DEMAND(...) (&(struct demand){__VA_ARGS__})
#define ORDER(...) (&(struct order){__VA_ARGS__})
#define SUBMIT(...) submit(ORDER(__VA_ARGS__))

struct job {
    struct ticket *ticket;
    struct lease *lease;
};

static struct scheduler *scheduler;
static struct job jobs[32];
static int job_count;
static double now;

static int set_up(void **state)
{
    scheduler = scheduler_create();
    job_count = 0;
    now = 1000;
    return 0;
}

static int tear_down(void **state)
{
    scheduler_destroy(scheduler);
    return 0;
}

static double decide(void)
{
    struct queue started = {0};
    double next = scheduler_decide(scheduler, now, &started);

    for (struct lease *lease; (lease = queue_pop(&started));) {
        struct job *job = lease_owner(lease);
        char id[24];

        snprintf(id, sizeof id, "%td", job - jobs);
        lease_set_id(lease, id);
        job->lease = lease;
    }
    queue_release(&started);
    return next;
}

static struct job *submit(struct order *order)
{
    struct job *job = &jobs[++job_count];
    struct error error;

    order->sequence = job_count;
    order->owner = job;
    if (scheduler_check(scheduler, order, &error) < 0)
        fail_msg("%s", error.text);
    *job = (struct job){scheduler_submit(scheduler, order, 1)};
    decide();
    return job;
}

static void end(struct job *job)
{
    scheduler_withdraw(scheduler, job->ticket);
    scheduler_release(scheduler, job->lease);
    *job = (struct job){0};
    decide();
}

/* "NODE:RANKS:CPUS", with "+DEVICE" for each device, for each node. */
static void assert_grant(const struct job *job, const char *expected)
{
    assert_non_null(job->lease);
    json_t *grant = lease_grant(job->lease);
    struct buffer text = {0};

    for (size_t i = 0; i < json_array_size(grant); i++) {
        json_t *entry = json_array_get(grant, i), *devices = json_object_get(entry, "devices");

        buffer_printf(&text, "%s%s:%d:%s", i ? " " : "", wire_name(entry, "node"),
                      wire_int(entry, "ranks"), wire_name(entry, "cpus"));
        for (size_t k = 0; k < json_array_size(devices); k++)
            buffer_printf(&text, "+%s", json_string_value(json_array_get(devices, k)));
    }
    assert_made(text.data, expected);
    json_decref(grant);
}

static void assert_waits(const struct job *job, const char *why)
{
    assert_null(job->lease);
    assert_made(scheduler_explain(scheduler, job->ticket, now).text, why);
}

static void assert_refused(const struct order *order, const char *why)
{
    struct error error;

    assert_int_equal(scheduler_check(scheduler, order, &error), -1);
    assert_contains(error.text, why);
}

static json_t *reserve(double start, double duration, int cores, struct error *error)
{
    json_t *body =
        json_pack("{sf sf si}", "start_time", start, "duration", duration, "cores", cores);
    json_t *row = scheduler_reserve(scheduler, body, now, error);

    json_decref(body);
    return row;
}

static void takes_whole_cores_and_waits_with_a_reason(void **state)
{
    add_nodes(scheduler, 1, 1, make_node("pack:1 core:3 pu:2", 0, 8 * SIZE_GIB));
    struct job *first = SUBMIT(DEMAND(0)), *second = SUBMIT(DEMAND(.memory = 6 * SIZE_GIB));
    struct job *third = SUBMIT(DEMAND(.ranks = 2, .memory_per_core = 2 * SIZE_GIB));

    assert_grant(first, "n1:1:0-1");
    assert_grant(second, "n1:1:2-3");
    assert_waits(third, "waiting for 2 cores on n1, held by job 2 and job 1; and 4 GiB of memory "
                        "on n1, held by job 2");
    end(second);
    assert_grant(third, "n1:2:2-5");
    end(first);
    assert_grant(SUBMIT(DEMAND(.ranks = 2, .wishes = {(char *[]){"hint=multithread", NULL}, 1})),
                 "n1:2:0-1");
}

static void refuses_what_never_fits(void **state)
{
    add_nodes(scheduler, 1, 2, make_node(FOUR_CORES, 1, 8 * SIZE_GIB));
    configure(scheduler, "[partition p]\nMaxTime=10\nMaxCPUsPerNode=2");
    assert_refused(ORDER(DEMAND(.ranks = 9)), "9 cores for 9 ranks, but the pool has room for 8");
    assert_refused(ORDER(DEMAND(.cores = 5)), "5 cores on one node, but the pool has at most 4");
    assert_refused(ORDER(DEMAND(.least_nodes = 3)), "3 nodes, but the pool has 2");
    assert_refused(ORDER(DEMAND(.memory = 9 * SIZE_GIB)), "9 GiB of memory on one node");
    assert_refused(ORDER(DEMAND(.gpus = 2)), "2 GPUs");
    assert_refused(ORDER(DEMAND(.mics = 1)), "1 MIC card");
    assert_refused(ORDER(DEMAND(.windows = 9)), "9 windows");
    assert_refused(ORDER(DEMAND(.registered_memory = 5 * SIZE_GIB)), "of registered memory");
    assert_refused(ORDER(DEMAND(.cores = 3), "p"), "MaxCPUsPerNode=2");
    assert_refused(ORDER(DEMAND(0), "p", .time_limit = 660), "11 minutes, but partition 'p'");
    assert_refused(ORDER(DEMAND(0), "q"), "no partition 'q'");
    assert_refused(ORDER(DEMAND(0), NULL, "r"), "no reservation 'r'");
    assert_refused(ORDER(DEMAND(.hosts = {(char *[]){"x", NULL}, 1})), "no node 'x'");
    scheduler_add_node(scheduler, "n3");
    assert_waits(SUBMIT(DEMAND(.ranks = 9)), "waiting for node n3, which is down");
    assert_grant(SUBMIT(DEMAND(0)), "n1:1:0");
}

static void backfills_without_delaying_the_first(void **state)
{
    add_nodes(scheduler, 1, 1, make_node(FOUR_CORES, 0, SIZE_GIB));
    struct job *running = SUBMIT(DEMAND(.ranks = 2), .time_limit = 100);
    struct job *wide = SUBMIT(DEMAND(.ranks = 4), .time_limit = 50);
    struct job *lengthy = SUBMIT(DEMAND(0), .time_limit = 101);
    struct job *brief = SUBMIT(DEMAND(0), .time_limit = 100);

    assert_waits(lengthy, "waiting for 1 core, kept for job 2, which is ahead in the queue");
    assert_non_null(brief->lease);
    assert_true(scheduler_expected_start(scheduler, wide->ticket, now) == 1100);
    assert_true(scheduler_expected_start(scheduler, lengthy->ticket, now) == 1150);
    struct job *urgent = SUBMIT(DEMAND(0), .time_limit = 500, .priority = 1);
    assert_non_null(urgent->lease);
    end(urgent);
    end(running);
    end(brief);
    assert_non_null(wide->lease);
}

static void jobs_without_limits_do_not_starve_the_first(void **state)
{
    add_nodes(scheduler, 1, 1, make_node(FOUR_CORES, 0, SIZE_GIB));
    SUBMIT(DEMAND(.ranks = 2));
    struct job *small = SUBMIT(DEMAND(0)), *wide = SUBMIT(DEMAND(.ranks = 2));

    assert_null(SUBMIT(DEMAND(0))->lease);
    assert_true(scheduler_expected_start(scheduler, wide->ticket, now) == 0);
    end(small);
    assert_non_null(wide->lease);
}

static void a_cap_keeps_the_cores_beside_the_gpus(void **state)
{
    add_nodes(scheduler, 1, 1, make_node(FOUR_CORES, 2, SIZE_GIB));
    configure(scheduler, "[partition cpu]\nDefault=yes\nMaxCPUsPerNode=2\n[partition gpu]");
    assert_grant(SUBMIT(DEMAND(.ranks = 2)), "n1:2:0-1");
    assert_waits(
        SUBMIT(DEMAND(0)),
        "waiting for 1 core on n1 within MaxCPUsPerNode=2 of partition 'cpu', held by job 1");
    struct demand v100 = {.gpus = 1, .wishes = {(char *[]){"gres=gpu:v100:1", NULL}, 1}};

    assert_grant(SUBMIT(&v100, "gpu"), "n1:1:2+cuda1");
    assert_waits(SUBMIT(&v100, "gpu"), "waiting for 1 v100 GPU on n1, held by job 3");
    assert_grant(SUBMIT(DEMAND(.gpus = 1), "gpu"), "n1:1:3+cuda0");
}

static void uses_few_switches_or_the_least_load(void **state)
{
    add_nodes(scheduler, 1, 6, make_node("pack:1 core:1 pu:1", 0, SIZE_GIB));
    configure(scheduler,
              "[switch a]\nNodes=n1\n[switch b]\nNodes=n2,n4,n6\n[switch c]\nNodes=n3,n5");
    struct job *job = SUBMIT(DEMAND(.least_nodes = 2));

    assert_grant(job, "n3:1:0 n5:1:0");
    end(job);
    assert_grant(job = SUBMIT(DEMAND(.ranks = 4)), "n1:1:0 n2:1:0 n4:1:0 n6:1:0");
    end(job);
    scheduler_set_load(scheduler, "n1", 3);
    scheduler_drain(scheduler, "n2", "fan");
    scheduler_remove_node(scheduler, "n3");
    assert_grant(SUBMIT(DEMAND(.least_loaded = true)), "n4:1:0");
}

static void names_partitions_by_fitted_memory(void **state)
{
    static const double reported[] = {3.8, 15.3, 23.4, 60, 62.7, 187.5, 1007.5};
    struct strv names = {0};

    configure(scheduler, "[pool]\nPartitionPrefix=od");
    for (int i = 0; i < (int)LENGTH(reported); i++)
        add_nodes(scheduler, i, i, make_node(FOUR_CORES, 0, (int64_t)(reported[i] * SIZE_GIB)));
    json_t *rows = scheduler_list_partitions(scheduler);

    assert_string_equal(wire_name(json_array_get(rows, 0), "name"), "od-4-gb-4-cores");
    for (size_t i = 1; i < json_array_size(rows); i += 2)
        strv_add(&names, wire_name(json_array_get(rows, i), "name"));
    assert_made(strv_join(&names, " "),
                "od-4-gb od-16-gb od-24-gb od-60-gb od-64-gb od-192-gb od-1024-gb");
    assert_grant(SUBMIT(DEMAND(0), "od-64-gb"), "n4:1:0");
    strv_release(&names);
    json_decref(rows);
}

static void steps_pack_inside_their_job(void **state)
{
    add_nodes(scheduler, 1, 2, make_node(FOUR_CORES, 1, SIZE_GIB));
    struct lease *job = SUBMIT(DEMAND(.ranks = 3, .cores = 2, .gpus = 1))->lease;
    struct job *whole = SUBMIT(DEMAND(0), .within = job);
    struct job *one = SUBMIT(DEMAND(.ranks = 1), .within = job);

    assert_grant(whole, "n1:2:0-3+cuda0 n2:1:2-3+cuda0");
    assert_waits(one, "waiting for 2 cores on n1, held by step 2");
    assert_refused(ORDER(DEMAND(.ranks = 4), .within = job), "its allocation has room for 3");
    end(whole);
    assert_grant(one, "n1:1:0-1+cuda0");
    assert_grant(SUBMIT(DEMAND(.ranks = 1, .cores = 1), .within = job), "n1:1:2+cuda0");
}

static void nothing_runs_into_a_reservation(void **state)
{
    struct error error;

    add_nodes(scheduler, 1, 1, make_node(FOUR_CORES, 0, SIZE_GIB));
    json_decref(reserve(1100, 100, 3, &error));
    assert_grant(SUBMIT(DEMAND(0)), "n1:1:3");
    assert_null(reserve(1150, 100, 1, &error));
    assert_contains(error.text, "held by reservation r1 and job 1");

    struct job *endless = SUBMIT(DEMAND(0)), *brief = SUBMIT(DEMAND(0), .time_limit = 100);
    struct job *inside = SUBMIT(DEMAND(.ranks = 3), NULL, "r1");

    assert_waits(endless, "waiting for 1 core on n1, held by reservation r1, job 3 and job 1");
    assert_waits(inside, "waiting for reservation 'r1' to begin");
    assert_refused(ORDER(DEMAND(.ranks = 4), NULL, "r1"), "reservation 'r1' has room for 3");
    assert_true(decide() == 1100);
    now = 1110;
    end(brief);
    assert_true(lease_time_limit(inside->lease) == 90);
    assert_int_equal(scheduler_unreserve(scheduler, "r1", &error), -1);
    now = 1200;
    end(inside);
    assert_non_null(endless->lease);
}

static void restores_before_the_nodes_answer(void **state)
{
    struct order order = {DEMAND(.gpus = 1)};

    add_nodes(scheduler, 1, 1, make_node(FOUR_CORES, 1, SIZE_GIB));
    json_t *row = reserve(0, 100, 1, &(struct error){0});
    json_t *grant = lease_grant(submit(&order)->lease);

    scheduler_destroy(scheduler);
    scheduler = scheduler_create();
    scheduler_add_node(scheduler, "n1");
    scheduler_restore_reservation(scheduler, row);
    struct lease *job = scheduler_restore(scheduler, &order, grant, now);
    struct lease *step = scheduler_restore(scheduler, ORDER(DEMAND(0), .within = job), grant, now);
    struct job *next = SUBMIT(DEMAND(0), .within = job), *rest = SUBMIT(DEMAND(.ranks = 2));

    add_nodes(scheduler, 1, 1, make_node(FOUR_CORES, 1, SIZE_GIB));
    decide();
    assert_grant(rest, "n1:2:1,3");
    assert_null(next->lease);
    scheduler_release(scheduler, step);
    decide();
    assert_grant(next, "n1:1:2+cuda0");
    json_decref(grant);
    json_decref(row);
}

static void a_long_queue_is_small_and_hides_nothing(void **state)
{
    add_nodes(scheduler, 1, 2, make_node(FOUR_CORES, 0, SIZE_GIB));
    configure(scheduler, "[partition a]\nNodes=n1\n[partition b]\nNodes=n2");
    SUBMIT(DEMAND(.ranks = 4), "a");
    size_t before = mallinfo2().uordblks;

    for (int i = 0; i < 100000; i++)
        scheduler_submit(scheduler, ORDER(DEMAND(0), "a", .time_limit = i % 5000 + 1), 1);
    assert_true(mallinfo2().uordblks - before < 15 * SIZE_MIB);
    struct job *other = SUBMIT(DEMAND(0), "b");

    for (int passes = 0; decide() < INFINITY; passes++)
        assert_true(passes < 100);
    assert_non_null(other->lease);
}

#define NAMES(...)                                                                                 \
    {                                                                                              \
        (char *[]){__VA_ARGS__, NULL}, LENGTH(((char *[]){__VA_ARGS__}))                           \
    }

static void excluded_nodes_are_left_alone(void **state)
{
    add_nodes(scheduler, 1, 3, make_node(FOUR_CORES, 0, SIZE_GIB));
    assert_grant(SUBMIT(DEMAND(.excluded = NAMES("n2", "n1"))), "n3:1:0");
    assert_grant(SUBMIT(DEMAND(.hosts = NAMES("n1", "n2"), .excluded = NAMES("n1"))), "n2:1:0");
    assert_refused(ORDER(DEMAND(.least_nodes = 3, .excluded = NAMES("n1"))), "not excluded");
    assert_refused(ORDER(DEMAND(.hosts = NAMES("n1"), .excluded = NAMES("n1"))), "not excluded");
    assert_refused(ORDER(DEMAND(.excluded = NAMES("x"))), "no node 'x'");
    struct job *job = SUBMIT(DEMAND(.least_nodes = 2));

    assert_grant(SUBMIT(DEMAND(.excluded = NAMES("n1")), .within = job->lease), "n2:1:1");
}

static void limits_hold_back_only_their_own(void **state)
{
    add_nodes(scheduler, 1, 2, make_node(FOUR_CORES, 2, SIZE_GIB));
    configure(scheduler, "[users]\nMaxCores=3\n[user c]\nMaxCores=9\n[account x]\nMaxGPUs=1");
    assert_refused(ORDER(DEMAND(.exclusive = true), .user = "a"),
                   "4 cores, but user 'a' has MaxCores=3");
    struct job *first = SUBMIT(DEMAND(.ranks = 2, .gpus = 1), .user = "a", .account = "x");
    struct job *second = SUBMIT(DEMAND(.ranks = 2), .user = "a");
    struct job *other = SUBMIT(DEMAND(.gpus = 1), .user = "b", .account = "x");

    assert_waits(second, "waiting at a limit: user 'a' has MaxCores=3, and 2 in use");
    assert_waits(other, "waiting at a limit: account 'x' has MaxGPUs=1, and 1 in use");
    assert_non_null(SUBMIT(DEMAND(.ranks = 5), .user = "c")->lease);
    end(first);
    assert_non_null(second->lease);
    assert_non_null(other->lease);
}

static void a_limit_makes_a_job_take_fewer_or_smaller_nodes(void **state)
{
    add_nodes(scheduler, 1, 1, make_node("pack:1 core:8 pu:1", 0, SIZE_GIB));
    add_nodes(scheduler, 2, 4, make_node(FOUR_CORES, 0, SIZE_GIB));
    configure(scheduler, "[users]\nMaxCores=6");
    assert_grant(SUBMIT(DEMAND(.least_nodes = 1, .most_nodes = 4, .exclusive = true), .user = "a"),
                 "n2:1:0-3");
}

/* Runs the tasks of jobs 1 and 2, each for 100 s. Returns how many in a hundred were the first's.
 */
static int compete(int rounds)
{
    int counts[3] = {0};

    for (int round = 0; round < rounds; round++) {
        struct queue started = {0};

        scheduler_decide(scheduler, now, &started);
        now += 100;
        for (struct lease *lease; (lease = queue_pop(&started));) {
            counts[(struct job *)lease_owner(lease) - jobs]++;
            scheduler_charge(scheduler, lease, now);
            scheduler_release(scheduler, lease);
        }
        queue_release(&started);
    }
    return 100 * counts[1] / (counts[1] + counts[2]);
}

static void enqueue_rivals(const char *config)
{
    add_nodes(scheduler, 1, 1, make_node(FOUR_CORES, 0, SIZE_GIB));
    configure(scheduler, config);
    scheduler_submit(scheduler, ORDER(DEMAND(0), .sequence = 1, .owner = &jobs[1], .user = "a"),
                     9999);
    scheduler_submit(scheduler, ORDER(DEMAND(0), .sequence = 2, .owner = &jobs[2], .user = "b"),
                     9999);
}

static void users_get_their_shares(void **state)
{
    enqueue_rivals("");
    assert_int_equal(compete(1), 50);
    configure(scheduler, "[user b]\nShares=3");
    assert_in_range(compete(200), 24, 25);
    configure(scheduler, "[pool]\nFairShare=no");
    assert_int_equal(compete(5), 100);
}

static void usage_is_restored_and_fades(void **state)
{
    json_t *row =
        json_pack("{ss ss sf sf}", "kind", "user", "name", "a", "core_seconds", 1e6, "time", now);

    scheduler_restore_usage(scheduler, row);
    enqueue_rivals("[pool]\nFairShareHalfLife=1d");
    assert_int_equal(compete(10), 0);
    json_t *changed = scheduler_take_usage(scheduler);

    assert_int_equal(json_array_size(changed), 1);
    assert_in_range(wire_real(json_array_get(changed, 0), "core_seconds"), 3950, 4000);
    assert_null(scheduler_take_usage(scheduler));
    now += 30 * 86400;
    assert_in_range(compete(10), 45, 55);
    json_decref(changed);
    json_decref(row);
}

static void one_user_cannot_fill_the_front(void **state)
{
    add_nodes(scheduler, 1, 2, make_node(FOUR_CORES, 0, SIZE_GIB));
    SUBMIT(DEMAND(0), .user = "b");
    scheduler_drain(scheduler, "n2", "");
    for (int i = 1; i <= 20000; i++)
        scheduler_submit(scheduler, ORDER(DEMAND(.ranks = 8), .time_limit = i, .user = "a"), 1);
    decide();
    assert_non_null(SUBMIT(DEMAND(0), .user = "b")->lease);
}

static void an_estimate_counts_those_ahead(void **state)
{
    add_nodes(scheduler, 1, 1, make_node(FOUR_CORES, 0, SIZE_GIB));
    SUBMIT(DEMAND(.ranks = 3), .time_limit = 100);
    SUBMIT(DEMAND(.ranks = 4), .time_limit = 50);
    assert_int_equal(
        scheduler_estimate(scheduler, ORDER(DEMAND(0), .time_limit = 10, .sequence = 3), now),
        1000);
    assert_int_equal(scheduler_estimate(scheduler, ORDER(DEMAND(0), .sequence = 3), now), 1150);
    assert_int_equal(scheduler_estimate(scheduler, ORDER(DEMAND(.ranks = 2), .priority = 1), now),
                     1100);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(takes_whole_cores_and_waits_with_a_reason),
        TEST(refuses_what_never_fits),
        TEST(backfills_without_delaying_the_first),
        TEST(jobs_without_limits_do_not_starve_the_first),
        TEST(a_cap_keeps_the_cores_beside_the_gpus),
        TEST(uses_few_switches_or_the_least_load),
        TEST(names_partitions_by_fitted_memory),
        TEST(steps_pack_inside_their_job),
        TEST(nothing_runs_into_a_reservation),
        TEST(restores_before_the_nodes_answer),
        TEST(a_long_queue_is_small_and_hides_nothing),
        TEST(excluded_nodes_are_left_alone),
        TEST(limits_hold_back_only_their_own),
        TEST(a_limit_makes_a_job_take_fewer_or_smaller_nodes),
        TEST(users_get_their_shares),
        TEST(usage_is_restored_and_fades),
        TEST(one_user_cannot_fill_the_front),
        TEST(an_estimate_counts_those_ahead),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
