#include "rdma/windows.h"

#include "base/wire.h"
#include "rdma/claims.h"
#include "tests/unit/made_node.h"

static struct made_node node;

static int release(void **state)
{
    made_node_release(&node);
    return 0;
}

/* `expected` has ADAPTER/WINDOW for each window, in order. */
static void assert_takes(const char *words, int ranks, const json_t *others, const char *expected)
{
    struct strv all = {0};

    assert_int_equal(made_node_choose(&node, words, ranks, others), WINDOWS_TAKEN);
    for (int i = 0; node.windows && i < ranks * node.windows->per_rank; i++)
        strv_addf(&all, "%s/%d", node.windows->items[i].adapter->name,
                  node.windows->items[i].number);
    assert_made(strv_join(&all, " "), expected);
    strv_release(&all);
}

static void assert_refused(const char *words, int ranks, const json_t *others,
                           enum windows_outcome outcome, const char *reason)
{
    assert_int_equal(made_node_choose(&node, words, ranks, others), outcome);
    assert_null(node.windows);
    assert_contains(node.why.text, reason);
}

static void enter(json_t *entries, const char *job)
{
    json_array_append_new(entries,
                          json_pack("{ss sO}", "job", job, CLAIMS_MEMBER, node.windows->claims));
}

static void words_pick_adapters(void **state)
{
    made_node_init(&node, 8);
    node.ranks[0].nearest = "mlx5_1";
    assert_takes("us,instances=2", 1, NULL, "mlx5_0/0 mlx5_0/1 mlx5_1/0 mlx5_1/1");
    assert_takes("mpi", 2, NULL, "ib0/0 eth1/0 ib0/1 eth1/1");
    assert_takes("sn_single", 3, NULL, "mlx5_1/0 mlx5_0/0 mlx5_0/1");
    assert_takes("ip,sn_single", 2, NULL, "eth1/0 ib0/0");
    assert_takes("devname=MLX5_1", 1, NULL, "mlx5_1/0");
    assert_takes("ip,devname=mlx5_0", 1, NULL, "ib0/0");
    assert_takes("devname=lo", 1, NULL, "lo/0");
    node.ports[MLX1].interface = NULL;
    assert_takes("ip,devtype=ib", 1, NULL, "ib0/0");
    node.ports[IB0].active = node.ports[ETH1].active = false;
    assert_takes("ip", 1, NULL, "lo/0");
}

static void impossible_is_told_at_once(void **state)
{
    made_node_init(&node, 8);
    assert_refused("us,mpi,lapi", 5, NULL, WINDOWS_IMPOSSIBLE,
                   "10 windows on mlx5_0 (2 for each rank), which has 8");
    assert_refused("instances=1024k,mpi,upc", 64, NULL, WINDOWS_IMPOSSIBLE, "134217728 windows");
    assert_refused("devname=qib0", 1, NULL, WINDOWS_IMPOSSIBLE, "there are: mlx5_0, mlx5_1, lo");
    assert_refused("us,devname=lo", 1, NULL, WINDOWS_IMPOSSIBLE, "needs a verbs device");
    assert_refused("ipv6", 1, NULL, WINDOWS_IMPOSSIBLE, "IPv6 address");
    node.ports[MLX0].active = node.ports[MLX1].active = false;
    assert_refused("us", 1, NULL, WINDOWS_IMPOSSIBLE, "there is none");
    assert_refused("devname=mlx5_0", 1, NULL, WINDOWS_IMPOSSIBLE, "no active port");
}

static void busy_names_the_holders(void **state)
{
    json_t *entries = json_loads("[7, {\"job\": \"idle\"}, {\"windows\": [null, {}]}]", 0, NULL);

    made_node_init(&node, 4);
    assert_takes("devname=mlx5_1", 2, entries, "mlx5_1/0 mlx5_1/1");
    enter(entries, "a");
    assert_takes("us", 1, entries, "mlx5_0/0 mlx5_1/2");
    enter(entries, "b");
    assert_refused("us", 2, entries, WINDOWS_BUSY,
                   "needs 2 of its 4 windows, and 3 are held by jobs a, b");
    assert_refused("us", 5, entries, WINDOWS_IMPOSSIBLE, "which has 4");
    assert_refused("us,dedicated", 1, entries, WINDOWS_BUSY, "while in use by job b");
    assert_takes("devname=lo,dedicated", 1, entries, "lo/0");
    enter(entries, "c");
    assert_refused("devname=lo", 1, entries, WINDOWS_BUSY, "lo is busy: it is dedicated to job c");
    json_decref(entries);
}

static void a_job_never_waits_for_itself(void **state)
{
    struct windows *later;

    made_node_init(&node, 3);
    assert_takes("devname=lo,dedicated", 2, NULL, "lo/0 lo/1");
    struct windows_setting setting = {node.network, &node.adapters, node.ranks, 2,
                                      .own = node.windows->claims};
    assert_int_equal(windows_choose(&setting, &later, &node.why), WINDOWS_IMPOSSIBLE);
    setting.rank_count = 1;
    assert_int_equal(windows_choose(&setting, &later, &node.why), WINDOWS_TAKEN);
    assert_int_equal(later->items[0].number, 2);
    windows_destroy(later);
}

static void counts_are_configurable(void **state)
{
    made_node_init(&node, 1);
    assert_int_equal(adapters_set_windows(&node.adapters, "lo=0,16,absent=3", &node.why), 0);
    assert_int_equal(node.items[MLX0].windows, 16);
    assert_refused("devname=lo", 1, NULL, WINDOWS_IMPOSSIBLE, "which has 0");
    assert_int_equal(adapters_set_windows(&node.adapters, "lo=-1", &node.why), -1);
}

static void listing(void **state)
{
    json_t *entries = json_pack("[{ss}]", "job", "idle");
    struct buffer text = {0};

    made_node_init(&node, 8);
    made_node_choose(&node, "devname=mlx5_0,instances=2", 2, NULL);
    claims_set_state(node.windows->claims, CLAIMS_RUNNING);
    enter(entries, "a");
    claims_print(entries, &text);
    assert_contains(text.data,
                    "2146290601        mlx5_0      us    shared     running   0-3           0-1\n");
    json_t *list = claims_list(entries);
    const json_t *jobs = json_object_get(list, "jobs");
    assert_int_equal(json_array_size(jobs), 1);
    assert_int_equal(wire_int(json_array_get(jobs, 0), "job_key"), MADE_KEY);
    assert_made(
        json_dumps(json_array_get(json_object_get(json_array_get(jobs, 0), "windows"), 3), 0),
        "{\"adapter\": \"mlx5_0\", \"window\": 3, \"rank\": 1, \"mode\": \"us\", "
        "\"dedicated\": false, \"state\": \"running\"}");
    json_decref(list);
    json_decref(entries);
    buffer_release(&text);
}

static void assert_nothing_is_shared(const json_t *entries)
{
    for (int i = 0; i < MADE_ADAPTERS; i++) {
        bool taken[32] = {false};
        struct claims_usage usage = {taken, LENGTH(taken)};
        int distinct = 0;

        claims_count_entries(entries, node.items[i].name, &usage);
        for (size_t k = 0; k < LENGTH(taken); k++)
            distinct += taken[k];
        assert_int_equal(distinct, usage.count);
        assert_true(!usage.dedicated || usage.jobs.count == 1);
        strv_release(&usage.jobs);
    }
}

static void random_jobs_never_share_a_window(void **state)
{
    static const char *const requests[] = {"us",         "ip,instances=2", "sn_single,mpi,upc",
                                           "devname=lo", "devname=mlx5_1", "sn_single,dedicated"};
    json_t *entries = json_array();

    made_node_init(&node, 32);
    for (int job = 0; job < 1000; job++) {
        const char *words = requests[random_below(LENGTH(requests))];
        int ranks = 1 + random_below(8);

        node.ranks[random_below(ranks)].nearest = node.items[random_below(MADE_ADAPTERS)].name;
        while (made_node_choose(&node, words, ranks, entries) == WINDOWS_BUSY) {
            assert_true(json_array_size(entries) > 0);
            json_array_remove(entries, (size_t)random_below((int)json_array_size(entries)));
        }
        enter(entries, "job");
        assert_nothing_is_shared(entries);
    }
    json_decref(entries);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(words_pick_adapters, release),
        cmocka_unit_test_teardown(impossible_is_told_at_once, release),
        cmocka_unit_test_teardown(busy_names_the_holders, release),
        cmocka_unit_test_teardown(a_job_never_waits_for_itself, release),
        cmocka_unit_test_teardown(counts_are_configurable, release),
        cmocka_unit_test_teardown(listing, release),
        cmocka_unit_test_teardown(random_jobs_never_share_a_window, release),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
