/* Cores and memory, by example. */
#include <time.h>

#include "tests/unit/trial.h"

#define TWO_SOCKETS "pack:2 [numa] core:4 pu:1"
#define THREADED "pack:2 [numa] core:2 pu:2"

static void ranks_get_even_shares(void **state)
{
    use_node(TWO_SOCKETS);
    place(1, 0, "");
    assert_placed(SHARES, "0-7");
    assert_placed(MEMS, "0-1");
    place(3, 0, "");
    assert_placed(SHARES, "0-1 2-3 4-7");
    assert_placed(CLAIMS, "0 2 4");
    assert_placed(MEMS, "0 0 1");
    assert_int_equal(seat_of(0)->policy, PLACEMENT_FIRST_TOUCH);
    place(0, 0, "");
}

static void ranks_of_a_width_straddle_only_when_they_must(void **state)
{
    use_node(TWO_SOCKETS);
    place(2, 3, "");
    assert_placed(SHARES, "0-2 4-6");
    assert_false(seat_of(0)->borrows);
    place(1, 6, "");
    assert_placed(SHARES, "0-5");
    assert_true(place_these((struct placement_rank[]){{1}, {4}, {0}}, 3, ""));
    assert_placed(SHARES, "4 0-3 5-7");
}

static void siblings_come_after_cores_and_sharing_last(void **state)
{
    use_node(THREADED);
    place(4, 0, "");
    assert_placed(SHARES, "0-1 2-3 4-5 6-7");
    place(6, 0, "");
    assert_placed(SHARES, "0 1 2-3 4 5 6-7");
    assert_false(placement_oversubscribed(trial.placement));
    place(10, 0, "");
    assert_placed(SHARES, "0 2 4 6 1 3 5 7 0 2");
    assert_true(placement_oversubscribed(trial.placement));
}

static void masks_and_quotas_count(void **state)
{
    struct placement_request request;

    use_node(THREADED);
    allow_only("1,3,5");
    place(3, 0, "");
    assert_placed(SHARES, "1 3 5");
    request = request_for(NULL, 0);
    assert_int_equal(placement_capacity(&request), 3);
    request.quota = trial.quota = 2;
    assert_int_equal(placement_capacity(&request), 2);
    place(3, 0, "");
    assert_true(placement_oversubscribed(trial.placement));
    allow_only("100");
    assert_refused(1, 0, "", "no CPU");
}

static void fast_cores_fill_first(void **state)
{
    use_node("hybrid.xml");
    if (HWLOC_API_VERSION < 0x20400)
        skip();
    place(3, 1, "");
    assert_placed(SHARES, "0 4-5 6-7");
    place(2, 0, "");
    assert_placed(CLAIMS, "4-5 6-7");
    assert_placed(SHARES, "0-1,4-5 2-3,6-7");
    place(1, 0, "core-kind=fast");
    assert_placed(SHARES, "4-7");
    place(2, 0, "core-kind=slow");
    assert_placed(SHARES, "0-1 2-3");
    use_node(THREADED);
    assert_refused(1, 0, "core-kind=slow", "not enough slow cores: the job may use 4 cores");
}

static void ten_launches_of_two_use_twenty_cores(void **state)
{
    static const char *const nodes[] = {"core:20 pu:1", "pack:2 [numa] core:10 pu:2",
                                        "pack:2 l3:2 [numa] core:5 pu:1"};

    for (size_t i = 0; i < LENGTH(nodes); i++) {
        use_node(nodes[i]);
        for (int launch = 0; launch < 10; launch++) {
            place(2, 0, "");
            assert_false(seat_of(0)->shared || seat_of(1)->shared);
            hold_claims();
        }
        for (int cpu = 0; cpu <= hwloc_bitmap_last(trial.usable); cpu++)
            assert_int_equal(trial.load[cpu], 1);
        place(2, 0, "");
        assert_true(seat_of(0)->shared);
    }
}

static void only_what_is_borrowed_yields(void **state)
{
    hwloc_bitmap_t others = hwloc_bitmap_alloc(), mask = hwloc_bitmap_alloc();

    use_node(TWO_SOCKETS);
    hwloc_bitmap_list_sscanf(others, "0-2");
    place(2, 0, "");
    placement_mask(trial.placement, 0, others, mask);
    assert_made(indexes_format(mask), "0,3");
    place(2, 4, "");
    placement_mask(trial.placement, 0, others, mask);
    assert_made(indexes_format(mask), "0-3");
    hwloc_bitmap_free(others);
    hwloc_bitmap_free(mask);
}

static void options_shape_the_shares(void **state)
{
    static const struct {
        int ranks, cores;
        const char *options, *shares;
    } cases[] = {
        {2, 0, "cpu-bind=none", "0-7 0-7"},
        {2, 0, "cpu-bind=cores", "0-1 4-5"},
        {2, 0, "cpu-bind=threads", "0 4"},
        {3, 0, "cpu-bind=sockets", "0-3 0-3 4-7"},
        {1, 0, "cpu-bind=ldoms", "0-3"},
        {3, 0, "cpu-bind=rank", "0 1 2"},
        {4, 0, "cpu-bind=map_cpu:5,0x2*2", "5 2 2 5"},
        {2, 0, "cpu-bind=mask_cpu:0x3,c0,verbose", "0-1 6-7"},
        {2, 0, "cpu-bind=map_ldom:1,0", "4-7 0-3"},
        {1, 0, "cpu-bind=mask_ldom:3", "0-7"},
        {2, 0, "hint=nomultithread", "0,2 4,6"},
        {2, 0, "hint=compute_bound", "0,2 4,6"},
        {2, 0, "hint=memory_bound", "0 4"},
        {2, 2, "hint=multithread", "0-1 4-5"},
        {2, 2, "threads-per-core=1", "0,2 4,6"},
        {2, 2, "threads-per-core=2", "0-1 4-5"},
        {2, 0, "ntasks-per-socket=1", "0-3 4-7"},
        {4, 1, "socket-distribution=cyclic", "0-1 4-5 2-3 6-7"},
        {2, 2, "socket-distribution=fcyclic", "0-1,4-5 2-3,6-7"},
    };

    use_node(THREADED);
    for (size_t i = 0; i < LENGTH(cases); i++) {
        place(cases[i].ranks, cases[i].cores, cases[i].options);
        assert_placed(SHARES, cases[i].shares);
    }
    assert_refused(3, 0, "ntasks-per-socket=1", "need 3, and the job may use 2");
    assert_refused(1, 0, "cpu-bind=map_cpu:9", "names CPUs 9, but the job may use only 0-7");
    assert_refused(1, 0, "cpu-bind=map_ldom:2", "NUMA nodes 2, but the job may use only 0-1");
}

static void memory_follows_the_wish(void **state)
{
    use_node(TWO_SOCKETS);
    place(2, 0, "mem-bind=local");
    assert_placed(MEMS, "0 1");
    assert_int_equal(seat_of(1)->policy, PLACEMENT_BIND);
    place(3, 0, "mem-bind=rank");
    assert_placed(MEMS, "0 1 0");
    place(2, 0, "mem-bind=prefer,mask_mem:2,3");
    assert_placed(MEMS, "1 0-1");
    assert_int_equal(seat_of(0)->policy, PLACEMENT_PREFER);
    place(2, 0, "mem-bind=prefer,hbm");
    assert_int_equal(seat_of(0)->policy, PLACEMENT_FIRST_TOUCH);
    assert_refused(1, 0, "mem-bind=map_mem:4", "NUMA nodes 4, but the job may use only 0-1");
    assert_refused(1, 0, "mem-bind=hbm", "not enough high-bandwidth memory");
}

static void knights_landing_keeps_tiles_and_pairs_memory(void **state)
{
    use_node("tiles.xml");
    place(4, 0, "mem-bind=hbm");
    assert_placed(SHARES, "0-3 4-5 6-9 10-11");
    assert_placed(MEMS, "3 3 2 2");
    place(4, 1, "mem-bind=local");
    assert_placed(SHARES, "0 2 6 8");
    assert_placed(MEMS, "0 0 1 1");
    place(2, 0, "");
    assert_placed(MEMS, "0,3 1-2");
}

static void slots_pin_ranks_and_others_keep_off(void **state)
{
    use_node(TWO_SOCKETS);
    assert_true(
        place_these((struct placement_rank[]){{.slot = "1:*"}, {.slot = "0,2"}, {0}}, 3, ""));
    assert_placed(SHARES, "4-7 0,2 1,3");
    assert_false(place_these(&(struct placement_rank){.slot = "1:2-4"}, 1, ""));
    assert_contains(trial.error.text, "slot=1:2-4 names cores that the node does not have");
}

static void a_saved_plan_is_followed_exactly(void **state)
{
    static const char *const malformed[] = {"", "3-1", "0-", "1,", "x", "1 2", "99999999999"};
    const struct placement_rank ranks[] = {{.cpus = "0-1,5", .mems = "1"}, {.cpus = "1"}};

    use_node(TWO_SOCKETS);
    assert_true(place_these(ranks, 2, "cpu-bind=sockets"));
    assert_placed(SHARES, "0-1,5 1");
    assert_placed(CLAIMS, "0-1,5 1");
    assert_placed(MEMS, "1 0");
    assert_false(seat_of(0)->borrows);
    assert_int_equal(seat_of(0)->policy, PLACEMENT_FIRST_TOUCH);
    assert_true(place_these(ranks, 2, "mem-bind=local"));
    assert_placed(MEMS, "1 0");
    assert_int_equal(seat_of(0)->policy, PLACEMENT_BIND);
    assert_false(place_these(&(struct placement_rank){.cpus = "6-9"}, 1, ""));
    assert_contains(trial.error.text, "the plan names CPUs 6-9, but the job may use only 0-7");
    assert_false(place_these(&(struct placement_rank){.mems = "2"}, 1, ""));
    assert_contains(trial.error.text, "NUMA nodes 2, but the job may use only 0-1");
    for (size_t i = 0; i < LENGTH(malformed); i++) {
        assert_false(place_these(&(struct placement_rank){.cpus = malformed[i]}, 1, ""));
        assert_contains(trial.error.text, "is not a list like 0-3,8");
    }
}

/* Rank 0's thread variables, after those given. */
static char *thread_variables(const char *given, bool cores_given)
{
    struct strv env = {0};

    strv_split(&env, given, " ");
    placement_export_threads(trial.placement, 0, seat_of(0)->share, cores_given, &env);
    char *text = strv_join(&env, " ");
    strv_release(&env);
    return text;
}

static void openmp_is_told_unless_the_user_spoke(void **state)
{
    use_node(THREADED);
    place(2, 2, "");
    assert_made(thread_variables("", true), "OMP_NUM_THREADS=2 OMP_PLACES={0,1},{2,3}");
    assert_made(thread_variables("", false), "");
    assert_made(thread_variables("OMP_NUM_THREADS=7", true), "OMP_NUM_THREADS=7");
    assert_made(thread_variables("OMP_PLACES=cores", true), "OMP_PLACES=cores");
    assert_made(thread_variables("KMP_AFFINITY=x", true), "KMP_AFFINITY=x OMP_NUM_THREADS=2");
}

static void a_card_spares_its_system_core_and_orders_threads(void **state)
{
    static const char *const orders[][2] = {{"thread-order=compact", "={1},{2},{3},{4} "},
                                            {"thread-order=scatter", "={1},{5},{2},{6} "},
                                            {"thread-order=balanced", "={1},{2},{5},{6} "}};

    use_node("card.xml");
    assert_true(topology_is_card(trial.topology));
    for (size_t i = 0; i < LENGTH(orders); i++) {
        place(2, 0, orders[i][0]);
        assert_placed(SHARES, "1-8 9-16");
        char *variables = thread_variables("OMP_NUM_THREADS=4", false);
        assert_contains(variables, orders[i][1]);
        free(variables);
    }
}

/* The limit is loose, for sanitizers: it is there to catch quadratic work. */
static void the_most_ranks_are_placed_quickly(void **state)
{
    use_node("pack:8 [numa] core:16 pu:2");
    clock_t start = clock();
    place(65535, 0, "");
    assert_true(clock() - start < 2 * CLOCKS_PER_SEC);
}

static void bad_topologies_are_refused(void **state)
{
    assert_null(topology_load("pack:x", &trial.error));
    assert_contains(trial.error.text, "neither a file nor a description");
    assert_null(topology_load("pack:999 core:999 pu:2", &trial.error));
    assert_contains(trial.error.text, "more than 16384 CPUs");
    assert_null(topology_from_xml("<topology>", &trial.error));
}

static void maps_go_round_the_places(void **state)
{
    use_node(TWO_SOCKETS);
    place(3, 0, "cpu-map=sockets");
    assert_placed(SHARES, "0 1 4");
    place(3, 0, "cpu-map=sockets socket-distribution=cyclic");
    assert_placed(SHARES, "0 4 1");
    place(3, 0, "cpu-map=cores cpu-bind=sockets");
    assert_placed(SHARES, "0-3 0-3 0-3");
    place(4, 2, "cpu-map=sockets:2");
    assert_placed(SHARES, "0-1 2-3 4-5 6-7");
    place(1, 6, "cpu-map=sockets");
    assert_placed(SHARES, "0-5");
    place(2, 0, "core-list=2-3,7 cpu-bind=node");
    assert_placed(SHARES, "2-3,7 2-3,7");
    assert_refused(1, 0, "core-list=9", "names no core");
    assert_refused(1, 0, "cpu-map=l3", "no L3 cache");
    allow_only("0,4-7");
    place(4, 0, "cpu-map=sockets");
    assert_placed(SHARES, "0 4 5 6");
}

static void mapped_launches_keep_apart_while_there_is_room(void **state)
{
    static const char *const maps[] = {"cpu-map=cores", "cpu-map=l2", "cpu-map=ldoms",
                                       "cpu-map=sockets", "cpu-map=node"};

    for (int round = 0; round < 100; round++) {
        use_node("pack:2 numa:2 l2:2 core:2 pu:2");
        for (int left = 16, ranks; left > 0; left -= ranks) {
            place(ranks = 1 + random_below(left), 0, maps[random_below(LENGTH(maps))]);
            hold_claims();
        }
        for (int cpu = 0; cpu < 32; cpu++)
            assert_int_equal(trial.load[cpu], 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_get_even_shares),
        cmocka_unit_test(ranks_of_a_width_straddle_only_when_they_must),
        cmocka_unit_test(siblings_come_after_cores_and_sharing_last),
        cmocka_unit_test(masks_and_quotas_count),
        cmocka_unit_test(fast_cores_fill_first),
        cmocka_unit_test(ten_launches_of_two_use_twenty_cores),
        cmocka_unit_test(only_what_is_borrowed_yields),
        cmocka_unit_test(options_shape_the_shares),
        cmocka_unit_test(memory_follows_the_wish),
        cmocka_unit_test(knights_landing_keeps_tiles_and_pairs_memory),
        cmocka_unit_test(slots_pin_ranks_and_others_keep_off),
        cmocka_unit_test(a_saved_plan_is_followed_exactly),
        cmocka_unit_test(openmp_is_told_unless_the_user_spoke),
        cmocka_unit_test(a_card_spares_its_system_core_and_orders_threads),
        cmocka_unit_test(maps_go_round_the_places),
        cmocka_unit_test(mapped_launches_keep_apart_while_there_is_room),
        cmocka_unit_test(the_most_ranks_are_placed_quickly),
        cmocka_unit_test(bad_topologies_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, end_trial);
}
