#include "bench/simulation.h"
#include "launcher/tree/tree.h"
#include "tests/unit/unit.h"

#define BANDWIDTH 1e9

static struct simulation_result simulate(int nodes, size_t bytes_per_rank)
{
    struct simulation_setting setting = {nodes, 8,   bytes_per_rank, 1e-5, BANDWIDTH, 1e-6,
                                         0.1,   0.01};
    struct simulation_result result;
    struct error error;

    if (simulation_run(&setting, &result, &error) < 0)
        fail_msg("%s", error.text);
    return result;
}

static void rounds_grow_with_the_logarithm(void **state)
{
    const int cases[][2] = {{1, 0}, {2, 1}, {65, 1}, {66, 2}, {273, 2}, {274, 3}, {1024, 3}};

    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct simulation_result result = simulate(cases[i][0], 1);

        assert_int_equal(result.depth, cases[i][1]);
        for (int phase = 0; phase < SIMULATION_PHASES; phase++)
            assert_int_equal(result.rounds[phase], 2 * cases[i][1]);
    }
}

static void a_large_fence_crosses_all_levels_at_once(void **state)
{
    size_t whole = 273 * 8 * 1024;
    struct simulation_result result = simulate(273, 1024);

    assert_in_range(result.most_sent, TREE_FANOUT * whole, (TREE_FANOUT + 1) * whole);
    assert_in_range(result.most_held, whole, 2 * whole + whole / 100);
    assert_true(result.seconds[SIMULATION_FENCE] < 1.3 * TREE_FANOUT * (double)whole / BANDWIDTH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounds_grow_with_the_logarithm),
        cmocka_unit_test(a_large_fence_crosses_all_levels_at_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
