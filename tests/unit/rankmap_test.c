#include "base/rankmap.h"
#include "tests/unit/unit.h"

static void assert_pmi(const char *nodes, const char *expected)
{
    int size = (int)strlen(nodes);
    int *node_of_rank = xcalloc((size_t)size, sizeof(int));

    for (int rank = 0; rank < size; rank++)
        node_of_rank[rank] = nodes[rank] - '0';
    struct rankmap *map = rankmap_create(node_of_rank, size);
    assert_made(rankmap_to_pmi(map), expected);
    rankmap_destroy(map);
}

static void pmi_notation_writes_a_cycle_once(void **state)
{
    assert_pmi("0", "(vector,(0,1,1))");
    assert_pmi("001122", "(vector,(0,3,2))");
    assert_pmi("0120120", "(vector,(0,3,1))");
    assert_pmi("0001122", "(vector,(0,1,3),(1,2,2))");
    assert_pmi("0100", "(vector,(0,2,1),(0,1,2))");
}

static struct rankmap *random_map(void)
{
    int size = 1 + random_below(40);
    int *node_of_rank = xcalloc((size_t)size, sizeof(int));

    for (int rank = 1, nodes = 1; rank < size; rank++) {
        int step = random_below(3);

        node_of_rank[rank] = step < 2 ? node_of_rank[rank - 1] + step : random_below(nodes);
        nodes += node_of_rank[rank] == nodes;
    }
    return rankmap_create(node_of_rank, size);
}

static void maps_survive_json_and_agree_with_themselves(void **state)
{
    for (int trial = 0; trial < 2000; trial++) {
        struct rankmap *map = random_map();
        json_t *blocks = rankmap_to_json(map);
        struct rankmap *copy = rankmap_from_json(blocks, &(struct error){0});
        int seen[40] = {0};
        int count;

        assert_non_null(copy);
        assert_int_equal(rankmap_size(copy), rankmap_size(map));
        for (int rank = 0; rank < rankmap_size(map); rank++) {
            int node = rankmap_node_of(map, rank);

            assert_int_equal(rankmap_node_of(copy, rank), node);
            assert_int_equal(rankmap_local_rank(copy, rank), seen[node]);
            assert_int_equal(rankmap_ranks_on(copy, node, &count)[seen[node]++], rank);
        }
        for (int node = 0; node < rankmap_node_count(copy); node++) {
            rankmap_ranks_on(copy, node, &count);
            assert_int_equal(count, seen[node]);
        }
        rankmap_destroy(copy);
        rankmap_destroy(map);
        json_decref(blocks);
    }
}

static void malformed_maps_are_refused(void **state)
{
    const char *bad[] = {"[]",
                         "{}",
                         "[7]",
                         "[[0,0,1]]",
                         "[[-1,2,1]]",
                         "[[1,1,1]]",
                         "[[0,2147483647,2147483647]]",
                         "[[0,1,5],[3,1,1]]", /* nodes without ranks */
                         "[[0,1,65535],[0,1,1]]"};

    for (size_t i = 0; i < LENGTH(bad); i++) {
        json_t *blocks = json_loads(bad[i], 0, NULL);

        if (rankmap_from_json(blocks, &(struct error){0}))
            fail_msg("%s was accepted", bad[i]);
        json_decref(blocks);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pmi_notation_writes_a_cycle_once),
        cmocka_unit_test(maps_survive_json_and_agree_with_themselves),
        cmocka_unit_test(malformed_maps_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
