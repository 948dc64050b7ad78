#include "rdma/registration.h"

#include "base/size.h"
#include "tests/unit/unit.h"

static const struct capacity automatic = {CAPACITY_AUTOMATIC};

static struct allowance machine(int64_t gib)
{
    return (struct allowance){4096, gib * SIZE_GIB, ALLOWANCE_UNLIMITED, ALLOWANCE_UNLIMITED,
                              ALLOWANCE_UNLIMITED};
}

static struct registration whole_node(const struct allowance *allowance,
                                      const struct capacity *capacity, int ranks)
{
    return registration_compute(allowance, capacity, &(struct registration_job){ranks});
}

static void worked_examples(void **state)
{
    static const struct {
        struct capacity capacity;
        int64_t gib, page, ranks, table, share, warns;
    } examples[] = {
        {{CAPACITY_AUTOMATIC}, 64, 4096, 16, 120259084288, 7516192768},
        {{CAPACITY_AUTOMATIC}, 256, 4096, 48, 481036337152, 10021590357},
        {{CAPACITY_MLX4, 24, 1}, 64, 4096, 16, 120259084288, 7516192768},
        {{CAPACITY_MLX4, 20, 3}, 64, 4096, 16, 30064771072, 1879048192, true},
        {{CAPACITY_MLX4, 0, 3}, 16, 4096, 8, 15032385536, 1879048192},
        {{CAPACITY_MTHCA, 1 << 20, 3, 1 << 18}, 32, 4096, 4, 22548578304, 5637144576},
        {{CAPACITY_MLX4, 20, 3}, 256, 65536, 20, 481036337152, 24051816857},
        {{CAPACITY_AUTOMATIC}, 96, 4096, 12, 180388626432, 15032385536},
        {{CAPACITY_MLX4, -1, -1}, 8, 4096, 1, 7516192768, 7516192768},
        {{CAPACITY_MTHCA, -1, 0, -1}, 4, 4096, 1, 3758096384, 3758096384},
    };

    for (size_t i = 0; i < LENGTH(examples); i++) {
        struct allowance allowance = machine(examples[i].gib);

        allowance.page = examples[i].page;
        struct registration limits =
            whole_node(&allowance, &examples[i].capacity, (int)examples[i].ranks);
        char *warning = registration_warning(&limits, "x");
        assert_int_equal(limits.table_bytes, examples[i].table);
        assert_int_equal(limits.terms[REGISTRATION_TABLE], examples[i].share);
        assert_int_equal(warning != NULL, examples[i].warns);
        free(warning);
    }
}

static void least_term_binds(void **state)
{
    struct allowance allowance = machine(64);
    struct registration limits = whole_node(&allowance, &automatic, 16);

    assert_int_equal(limits.limited_by, REGISTRATION_MEMORY);
    assert_int_equal(limits.rank_bytes, 4 * SIZE_GIB);
    allowance.memlock = 65536 + 4095;
    limits = whole_node(&allowance, &automatic, 16);
    assert_int_equal(limits.limited_by, REGISTRATION_MEMLOCK);
    assert_int_equal(limits.rank_bytes, 65536);
    allowance.memlock = 0;
    assert_int_equal(whole_node(&allowance, &automatic, 16).rank_bytes, 0);
    allowance.ipc_lock = true;
    limits = whole_node(&allowance, &(struct capacity){CAPACITY_MLX4, 20, 3}, 16);
    assert_int_equal(limits.limited_by, REGISTRATION_TABLE);
    allowance.cgroup_memory = 16 * SIZE_MIB;
    assert_int_equal(whole_node(&allowance, &automatic, 16).rank_bytes, SIZE_MIB);
}

static void part_of_the_node(void **state)
{
    struct allowance allowance = machine(64);
    struct registration_job job = {.ranks = 2, .cores = 4, .node_cores = 16};
    struct registration limits = registration_compute(&allowance, &automatic, &job);

    assert_int_equal(limits.terms[REGISTRATION_TABLE], 14 * SIZE_GIB);
    assert_int_equal(limits.rank_bytes, 8 * SIZE_GIB);
    job.memory = 40 * SIZE_GIB;
    limits = registration_compute(&allowance, &automatic, &job);
    assert_int_equal(limits.terms[REGISTRATION_MEMORY], 20 * SIZE_GIB);
    assert_int_equal(limits.limited_by, REGISTRATION_TABLE);
}

static void advice_is_exact(void **state)
{
    struct allowance allowance = machine(64);

    assert_made(capacity_setting(&(struct capacity){CAPACITY_MLX4, 20, 3}, allowance.ram, 4096),
                "options mlx4_core log_num_mtt=22");
    assert_made(capacity_setting(&(struct capacity){CAPACITY_MTHCA, 9, 3, 1}, allowance.ram, 4096),
                "options ib_mthca num_mtt=8388608");
    assert_null(capacity_setting(&(struct capacity){CAPACITY_MLX4, 22, 3}, allowance.ram, 4096));
    allowance.memlock = 65536;
    allowance.memlock_hard = SIZE_MIB;
    struct registration limits = whole_node(&allowance, &automatic, 1);
    char *warning = registration_warning(&limits, "rxe0");
    assert_contains(warning, "only 64 KiB on rxe0");
    assert_contains(warning, "ulimit -l 1024");
    free(warning);
}

static int64_t any_number(void)
{
    static const int64_t edges[] = {-1, 0, 1, 62, 63, 64, INT32_MAX, INT64_MAX - 1, INT64_MAX};

    return random_below(2) ? edges[random_below(LENGTH(edges))] : random_below(30);
}

static void any_parameters_are_safe(void **state)
{
    for (int round = 0; round < 20000; round++) {
        struct allowance allowance = machine((int64_t)1 << random_below(33));
        struct capacity capacity = {random_below(3), any_number(), any_number(), any_number()};
        struct registration_job job = {random_below(70000), random_below(9), random_below(9)};
        struct registration limits = registration_compute(&allowance, &capacity, &job);

        assert_in_range(limits.table_bytes, 0, ALLOWANCE_UNLIMITED - 1);
        assert_in_range(limits.terms[REGISTRATION_TABLE] * job.ranks, 0, limits.table_bytes);
        assert_in_range(limits.rank_bytes, 0, limits.terms[REGISTRATION_TABLE]);
        free(registration_warning(&limits, "x"));
    }
}

/* Open MPI divided the running share again for each peer that it heard of. */
static void share_ignores_how_peers_become_known(void **state)
{
    struct allowance allowance = machine(64);

    for (int round = 0; round < 500; round++) {
        int ranks = 1 + random_below(32);
        struct registration limits = whole_node(&allowance, &automatic, 0);
        uint32_t known = 0;

        for (int heard = 0; __builtin_popcount(known) < ranks || heard < 40; heard++) {
            for (int batch = random_below(4); batch > 0; batch--)
                known |= 1U << random_below(ranks);
            limits = whole_node(&limits.allowance, &limits.capacity, __builtin_popcount(known));
        }
        assert_int_equal(limits.terms[REGISTRATION_TABLE], 112 * SIZE_GIB / ranks);
    }
}

static void jobs_together_stay_within_the_table(void **state)
{
    for (int round = 0; round < 5000; round++) {
        struct allowance allowance = machine(1);
        int node_cores = 1 + random_below(200);
        int64_t sum = 0;
        int64_t ranks = 0;

        allowance.ram += random_below(INT32_MAX);
        for (int left = node_cores; left > 0;) {
            struct registration_job job = {1 + random_below(9), 1 + random_below(left), node_cores};

            sum += job.ranks *
                   registration_compute(&allowance, &automatic, &job).terms[REGISTRATION_TABLE];
            ranks += job.ranks;
            left -= job.cores;
        }
        int64_t table = whole_node(&allowance, &automatic, 1).table_bytes;
        assert_in_range(sum, table - ranks, table);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(worked_examples),
        cmocka_unit_test(least_term_binds),
        cmocka_unit_test(part_of_the_node),
        cmocka_unit_test(advice_is_exact),
        cmocka_unit_test(any_parameters_are_safe),
        cmocka_unit_test(share_ignores_how_peers_become_known),
        cmocka_unit_test(jobs_together_stay_within_the_table),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
