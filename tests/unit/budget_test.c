#include "rdma/budget.h"

#include "base/env.h"
#include "tests/unit/made_node.h"

/* A page for each rank, which is less than any memlock limit in use. */
static const struct registration_job tiny = {.ranks = 2, .memory = 8192};

static void node_without_rdma_has_none(void **state)
{
    struct made_node node;
    struct budget budget;

    made_node_init(&node, 1);
    node.ports[MLX0].active = node.ports[MLX1].active = false;
    assert_int_equal(budget_compute(&budget, &node.adapters, &tiny, 0, &node.why), 0);
    assert_false(budget.applies);
    assert_int_equal(budget_compute(&budget, &node.adapters, &tiny, 1, &node.why), -1);
    assert_contains(node.why.text, "no RDMA adapter");
}

static void reserves_warns_or_refuses(void **state)
{
    struct made_node node;
    struct budget budget;

    made_node_init(&node, 1);
    assert_int_equal(budget_compute(&budget, &node.adapters, &tiny, 0, &node.why), 0);
    assert_int_equal(budget.rank_bytes, 4096);
    assert_false(budget.caps_caches);
    assert_contains(budget.warning.text, "only 4 KiB on mlx5_0");
    assert_int_equal(budget_compute(&budget, &node.adapters, &tiny, 1000, &node.why), 0);
    assert_int_equal(budget.rank_bytes, 1000);
    assert_int_equal(budget_compute(&budget, &node.adapters, &tiny, 4097, &node.why), -1);
    assert_contains(node.why.text, "The memory limit allows 4 KiB");
}

static void assert_exports(struct budget budget, const char *before, const char *after)
{
    struct strv env = {0};

    strv_split(&env, before, " ");
    budget_export(&budget, &env);
    assert_made(strv_join(&env, " "), after);
    strv_release(&env);
}

static void caps_are_set_unless_the_user_has(void **state)
{
    struct budget capped = {true, 64, true};

    assert_exports((struct budget){0}, "A=1", "A=1");
    assert_exports((struct budget){true, 64}, "", "MUSTER_REG_BYTES=64");
    assert_exports(capped, "",
                   "MUSTER_REG_BYTES=64 UCX_RCACHE_MAX_SIZE=64 FI_MR_CACHE_MAX_SIZE=64");
    assert_exports(capped, "UCX_IB_RCACHE_MAX_SIZE=1g FI_MR_CACHE_MAX_SIZE=9",
                   "UCX_IB_RCACHE_MAX_SIZE=1g FI_MR_CACHE_MAX_SIZE=9 MUSTER_REG_BYTES=64");
    assert_exports(capped, "MUSTER_REG_BYTES=99 UCX_RCACHE_MAX_SIZE=99 FI_MR_CACHE_MAX_SIZE=9",
                   "FI_MR_CACHE_MAX_SIZE=9 MUSTER_REG_BYTES=64 UCX_RCACHE_MAX_SIZE=64");
    assert_exports((struct budget){true, 0, true}, "",
                   "MUSTER_REG_BYTES=0 UCX_RCACHE_MAX_SIZE=1 FI_MR_CACHE_MAX_SIZE=1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(node_without_rdma_has_none),
        cmocka_unit_test(reserves_warns_or_refuses),
        cmocka_unit_test(caps_are_set_unless_the_user_has),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
