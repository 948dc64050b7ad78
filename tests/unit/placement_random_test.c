/* What holds for every node, mask, load and request. The cases are the same on every run. */
#include <stdio.h>

#include "tests/unit/trial.h"

#ifndef ROUNDS
#define ROUNDS 300
#endif

enum {
    REQUESTS = 10 /* for each node */
};

static char node_name[128];
static hwloc_bitmap_t slow, scratch, claimed, shared;
static int width;
static const char *wished = "";

#define expect(condition)                                                                          \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("not %s: %s, usable %s, slow %s, -n %d -c %d %s: shares %s, claims %s",       \
                     #condition, node_name, indexes_format(trial.usable), indexes_format(slow),    \
                     trial.count, width, wished, describe(SHARES), describe(CLAIMS));              \
    } while (0)

static hwloc_obj_t next(hwloc_obj_type_t type, hwloc_obj_t previous)
{
    return hwloc_get_next_obj_covering_cpuset_by_type(trial.topology, trial.usable, type, previous);
}

static void add_slow_cores(void)
{
#if HWLOC_API_VERSION >= 0x20400
    for (hwloc_obj_t core = NULL; (core = next(HWLOC_OBJ_CORE, core));)
        if (random_below(2))
            hwloc_bitmap_or(slow, slow, core->cpuset);
    hwloc_bitmap_andnot(scratch, trial.usable, slow);
    if (hwloc_bitmap_iszero(scratch) || hwloc_bitmap_iszero(slow)) {
        hwloc_bitmap_zero(slow);
        return;
    }
    hwloc_cpukinds_register(trial.topology, slow, 0, 0, NULL, 0);
    hwloc_cpukinds_register(trial.topology, scratch, 1, 0, NULL, 0);
#endif
}

static void use_random_node(void)
{
    static const char *const shapes[] = {
        "pack:%d [numa] l3:%d core:%d pu:%d", "pack:%d l3:%d [numa] core:%d pu:%d",
        "[numa] pack:%d l3:%d core:%d pu:%d", "pack:%d l3:%d [numa] l2:%d core:2 pu:%d"};
    const char *shape = shapes[random_below(LENGTH(shapes))];
    int counts[] = {3, 2, 5, 3};

    for (size_t i = 0; i < LENGTH(counts); i++)
        counts[i] = 1 + random_below(counts[i]);
    snprintf(node_name, sizeof node_name, shape, counts[0], counts[1], counts[2], counts[3]);
    use_node(node_name);
    hwloc_bitmap_zero(slow);
    if (random_below(3) == 0)
        add_slow_cores();
    int cpus = hwloc_bitmap_weight(trial.usable);
    for (int holes = random_below(2) ? random_below(cpus) : 0; holes > 0; holes--)
        hwloc_bitmap_clr(trial.usable, (unsigned)random_below(cpus));
}

static int usable_cores(void)
{
    return topology_count_cores(trial.topology, trial.usable);
}

static int demand(void)
{
    return trial.count * (width ? width : 1);
}

/* Mostly requests that fit. */
static bool place_randomly(const char *options)
{
    int room = random_below(2) ? usable_cores() : hwloc_bitmap_weight(trial.usable) + 3;

    wished = options;
    width = random_below(2) ? 0 : 1 + random_below(5);
    return try_placing(1 + random_below(room / (width ? width : 1) + 1), width, options);
}

/* Fills `claimed` and `shared`, and tells whether no two ranks meet. */
static bool gather(void)
{
    bool apart = true;

    hwloc_bitmap_zero(claimed);
    hwloc_bitmap_zero(shared);
    for (int rank = 0; rank < trial.count; rank++) {
        const struct seat *seat = seat_of(rank);

        expect(!hwloc_bitmap_iszero(seat->claim) && !hwloc_bitmap_iszero(seat->mems));
        expect(hwloc_bitmap_isincluded(seat->claim, seat->share));
        expect(hwloc_bitmap_isincluded(seat->share, trial.usable));
        apart = apart && !hwloc_bitmap_intersects(shared, seat->share);
        hwloc_bitmap_or(shared, shared, seat->share);
        hwloc_bitmap_or(claimed, claimed, seat->claim);
    }
    return apart;
}

static void for_random_cases(void (*check)(void))
{
    for (int round = 0; round < ROUNDS; round++) {
        use_random_node();
        for (int i = 0; i < REQUESTS; i++)
            check();
    }
}

static void check_shares(void)
{
    assert_true(place_randomly(""));
    bool fits = demand() <= hwloc_bitmap_weight(trial.usable);

    expect(gather() == fits || trial.count == 1);
    expect(placement_oversubscribed(trial.placement) == !fits);
    /* A NUMA node of slow cores stays empty while the ranks fit on fast ones. */
    for (hwloc_obj_t node = NULL; !width && (node = next(HWLOC_OBJ_NUMANODE, node));) {
        hwloc_bitmap_and(scratch, node->cpuset, trial.usable);
        expect(
            hwloc_bitmap_isincluded(scratch, shared) ||
            (hwloc_bitmap_isincluded(scratch, slow) && !hwloc_bitmap_intersects(scratch, shared)));
    }
    for (int rank = 0; fits && rank < trial.count; rank++) {
        hwloc_const_bitmap_t claim = seat_of(rank)->claim;
        int size = demand() <= usable_cores() ? topology_count_cores(trial.topology, claim)
                                              : hwloc_bitmap_weight(claim);

        expect(size == (width ? width : 1));
        hwloc_cpuset_to_nodeset(trial.topology, seat_of(rank)->share, scratch);
        expect(hwloc_bitmap_isequal(scratch, seat_of(rank)->mems));
    }
    char *first = describe(SHARES);
    place(trial.count, width, "");
    assert_placed(SHARES, first);
    free(first);
}

static void shares_are_disjoint_allowed_complete_and_repeatable(void **state)
{
    for_random_cases(check_shares);
}

static void check_straddling(void)
{
    int nodes = 0, whole = 0, straddling = 0;

    assert_true(place_randomly(""));
    for (hwloc_obj_t node = NULL; (node = next(HWLOC_OBJ_NUMANODE, node)); nodes++) {
        hwloc_bitmap_and(scratch, node->cpuset, trial.usable);
        whole += (demand() <= usable_cores() ? topology_count_cores(trial.topology, scratch)
                                             : hwloc_bitmap_weight(scratch)) /
                 (width ? width : 1);
    }
    for (int rank = 0; rank < trial.count; rank++)
        straddling += hwloc_bitmap_weight(seat_of(rank)->mems) > 1;
    if (!width)
        expect(trial.count < nodes || straddling == 0);
    else if (!placement_oversubscribed(trial.placement))
        expect(straddling <= (trial.count > whole ? trial.count - whole : 0));
}

static void no_rank_straddles_without_need(void **state)
{
    for_random_cases(check_straddling);
}

static void check_order(void)
{
    assert_true(place_randomly(""));
    gather();
    /* Wider ranks put staying in one NUMA node first. */
    if (width > 1 && hwloc_get_nbobjs_by_type(trial.topology, HWLOC_OBJ_NUMANODE) > 1)
        return;
    int cores = topology_count_cores(trial.topology, claimed);
    expect(cores == (demand() < usable_cores() ? demand() : usable_cores()));
    hwloc_bitmap_andnot(scratch, trial.usable, slow);
    if (demand() <= usable_cores() && hwloc_bitmap_intersects(claimed, slow))
        expect(hwloc_bitmap_isincluded(scratch, claimed));
}

static void fast_cores_come_before_slow_ones_and_those_before_siblings(void **state)
{
    for_random_cases(check_order);
}

static void check_load(void)
{
    int idle = 0;

    memset(trial.load, 0, sizeof trial.load);
    for (hwloc_obj_t core = NULL; (core = next(HWLOC_OBJ_CORE, core));) {
        int load = random_below(2) ? 0 : 1 + random_below(2);

        idle += load == 0;
        for (int cpu = -1; (cpu = hwloc_bitmap_next(core->cpuset, cpu)) >= 0;)
            trial.load[cpu] = load;
    }
    assert_true(place_randomly(""));
    expect(gather() || placement_oversubscribed(trial.placement));
    for (int rank = 0; demand() <= idle && rank < trial.count; rank++)
        expect(!seat_of(rank)->shared);
}

static void idle_cores_are_claimed_before_busy_ones(void **state)
{
    for_random_cases(check_load);
}

static void add_random_devices(void)
{
    devices_release(&trial.devices);
    for (int i = 0; i < 8; i++) {
        int nodes = hwloc_get_nbobjs_by_type(trial.topology, HWLOC_OBJ_NUMANODE);
        hwloc_obj_t node = hwloc_get_obj_by_type(trial.topology, HWLOC_OBJ_NUMANODE,
                                                 (unsigned)random_below(nodes));

        if (i < 6)
            devices_add_gpu(&trial.devices,
                            (struct device){.runtime = DEVICE_CUDA, .cpus = node->cpuset});
        else
            devices_add(&trial.devices, &(struct device){DEVICE_ADAPTER, .cpus = node->cpuset});
    }
}

static void check_wishes(void)
{
    static const char *const choices[] = {"cpu-bind=cores",
                                          "cpu-bind=threads",
                                          "hint=multithread",
                                          "hint=memory_bound",
                                          "threads-per-core=2",
                                          "ntasks-per-socket=3",
                                          "core-kind=fast",
                                          "socket-distribution=cyclic",
                                          "socket-distribution=fcyclic",
                                          "mem-bind=local",
                                          "gres=gpu:3",
                                          "gpus-per-task=1",
                                          "gpu-bind=single:2",
                                          "gpu-bind=closest",
                                          "gpu-bind=map_gpu:1,0"};
    const char *one = choices[random_below(LENGTH(choices))];
    char *options = xasprintf("%s %s", one, choices[random_below(LENGTH(choices))]);

    add_random_devices();
    for (int cpu = 0; cpu <= hwloc_bitmap_last(trial.usable); cpu++)
        trial.load[cpu] = random_below(4) == 0;
    if (place_randomly(options)) {
        expect(gather() || placement_oversubscribed(trial.placement));
        for (int rank = 0; rank < trial.count; rank++) {
            expect(placement_device(trial.placement, rank, DEVICE_ADAPTER, 0));
            expect(!placement_device(trial.placement, rank, DEVICE_GPU, 0) ==
                   !wish_wants_gpus(&trial.wish));
        }
    } else {
        assert_contains(trial.error.text, "not enough");
    }
    free(options);
}

static void any_wishes_give_sound_seats_or_a_reason(void **state)
{
    for_random_cases(check_wishes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shares_are_disjoint_allowed_complete_and_repeatable),
        cmocka_unit_test(no_rank_straddles_without_need),
        cmocka_unit_test(fast_cores_come_before_slow_ones_and_those_before_siblings),
        cmocka_unit_test(idle_cores_are_claimed_before_busy_ones),
        cmocka_unit_test(any_wishes_give_sound_seats_or_a_reason),
    };
    hwloc_bitmap_t *sets[] = {&slow, &scratch, &claimed, &shared};

    for (size_t i = 0; i < LENGTH(sets); i++)
        *sets[i] = hwloc_bitmap_alloc();
    int failed = cmocka_run_group_tests(tests, NULL, end_trial);
    for (size_t i = 0; i < LENGTH(sets); i++)
        hwloc_bitmap_free(*sets[i]);
    return failed;
}
