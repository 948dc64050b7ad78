#include "alloc/layout.h"
#include "base/rankmap.h"
#include "tests/unit/pace.h"

static struct error error;

static struct hosts *hosts_of(const char *list)
{
    struct hosts *hosts = hosts_create();

    assert_int_equal(hosts_add_list(hosts, list, &error), 0);
    return hosts;
}

static int *lay_out(struct shape shape, const struct hosts *hosts, int *size)
{
    const char **slots = NULL;

    if (layout_follows_list(&shape)) {
        int *followed = layout_follow(&shape, hosts, size, &slots, &error);

        free(slots);
        return followed;
    }
    int count = layout_count_nodes(&shape, hosts, "the list", &error);
    if (count < 0)
        return NULL;
    struct host *nodes = xcalloc((size_t)count, sizeof *nodes);
    for (int i = 0; i < count; i++)
        nodes[i] = hosts_at(hosts, (size_t)i);
    int *node_of_rank = layout_deal(&shape, nodes, (size_t)count, "the list", size, &error);
    free(nodes);
    return node_of_rank;
}

/* Expects a digit for each rank's node, from 1, or else the error. Takes the hosts. */
static void assert_layout(struct hosts *hosts, struct shape shape, const char *expected)
{
    int size = 0;
    int *node_of_rank = lay_out(shape, hosts, &size);
    char digits[32] = {0};

    for (int rank = 0; node_of_rank && rank < size; rank++)
        digits[rank] = (char)('1' + node_of_rank[rank]);
    assert_string_equal(node_of_rank ? digits : error.text, expected);
    free(node_of_rank);
    hosts_destroy(hosts);
}

/* What srun 22.05 does inside `salloc -N 4 --exclusive`, on nodes of four CPUs. */
static void ranks_go_where_srun_puts_them(void **state)
{
    const struct {
        struct shape shape; /* -n, -N from and to, --ntasks-per-node, -m */
        const char *nodes;
    } cases[] = {
        {{0, 3, 3}, "123"},
        {{0, 2, 3}, "123"},
        {{2, 2, 3}, "12"},
        {{6, 2, 3}, "112233"},
        {{8, 3, 3}, "11122233"},
        {{14, 4, 4}, "11112222333444"},
        {{2}, "12"},
        {{9}, "111223344"},
        {{0, 0, 0, 2}, "11223344"},
        {{0, 3, 3, 2}, "112233"},
        {{7, 3, 3, 3}, "1112233"},
        {{4, 2, 4, 2}, "1234"},
        {{6, 0, 0, 0, LAYOUT_CYCLIC}, "123412"},
        {{7, 3, 3, 0, LAYOUT_PLANE, 2}, "1122331"},
        {{10, 3, 3, 0, LAYOUT_PLANE, 3}, "1112223331"},
        {{12, 3, 3, 0, LAYOUT_PLANE, 3}, "111222333123"},
        {{5, 3, 3, 0, LAYOUT_PLANE, 4}, "11123"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_layout(hosts_of("n[1-4]:4"), cases[i].shape, cases[i].nodes);
}

/* As srun does when it allocates for itself. Inside an allocation it may ignore the option. */
static void ranks_per_node_choose_the_node_count(void **state)
{
    assert_layout(hosts_of("n[1-4]:4"), (struct shape){5, .ranks_per_node = 2}, "11223");
    assert_layout(hosts_of("n[1-4]:4"), (struct shape){4, .ranks_per_node = 3}, "1122");
    assert_layout(hosts_of("n[1-4]:4"), (struct shape){7, 0, 0, 3, LAYOUT_CYCLIC}, "1231231");
}

static void slots_fill_before_any_node_is_crowded(void **state)
{
    assert_layout(hosts_of("a:1,b:3"), (struct shape){0}, "1222");
    assert_layout(hosts_of("a:1,b:3"), (struct shape){6}, "112222");
    assert_layout(hosts_of("a:1,b:3"), (struct shape){.distribution = LAYOUT_CYCLIC}, "1222");
}

static void the_impossible_is_refused_with_the_arithmetic(void **state)
{
    struct hosts *limited = hosts_of("a:1");

    assert_layout(hosts_of("a,b"), (struct shape){0, 3, 3},
                  "3 nodes were asked for, but the list has 2");
    assert_layout(hosts_of("a,b"), (struct shape){1, 2, 2}, "1 ranks cannot use 2 nodes");
    assert_layout(hosts_of("a,b"), (struct shape){7, 2, 2, 3},
                  "7 ranks were asked for, but 2 nodes x 3 ranks per node = 6");
    hosts_limit_last(limited, 2);
    assert_layout(limited, (struct shape){3},
                  "3 ranks were asked for, but the list has room for 2 on 1 node: 1 too few");
}

static void arbitrary_follows_the_list(void **state)
{
    struct shape shape = {.distribution = LAYOUT_ARBITRARY};
    struct hosts *limited = hosts_of("a,b,a");

    assert_layout(hosts_of("a,b:2,a"), shape, "1221");
    hosts_limit_last(limited, 1);
    assert_layout(limited, shape, "the list puts 2 ranks on a, which has room for 1");
    shape.ranks = 3;
    assert_layout(hosts_of("a,b:2,a"), shape, "122");
    assert_layout(hosts_of("a,b"), shape,
                  "an arbitrary distribution of 3 ranks cannot follow a list of 2");
}

static void check_random_layout(void)
{
    struct host nodes[6] = {0};
    int given[LENGTH(nodes)] = {0};
    int count = 1 + random_below(LENGTH(nodes));
    struct shape shape = {1 + random_below(30)};
    int room = 0;
    int slots = 0;
    int used = 0;
    int size;

    shape.ranks_per_node = random_below(3) ? 0 : 1 + random_below(6);
    shape.distribution = (enum distribution)random_below(LAYOUT_ARBITRARY);
    shape.plane = 1 + random_below(5);
    for (int i = 0; i < count; i++) {
        nodes[i].slots = 1 + random_below(6);
        nodes[i].capacity = random_below(2) ? 0 : nodes[i].slots + random_below(3);
        int most = nodes[i].capacity ? nodes[i].capacity : RANKMAP_MAX_PER_NODE;
        room += shape.ranks_per_node && shape.ranks_per_node < most ? shape.ranks_per_node : most;
        slots += nodes[i].slots;
    }
    int *node_of_rank = layout_deal(&shape, nodes, (size_t)count, "it", &size, &error);
    assert_int_equal(node_of_rank != NULL, shape.ranks <= room);
    for (int rank = 0; node_of_rank && rank < shape.ranks; rank++) {
        int node = node_of_rank[rank];

        assert_in_range(node, shape.distribution == LAYOUT_BLOCK && used ? used - 1 : 0, used);
        used += node == used;
        given[node]++;
        assert_true(!nodes[node].capacity || given[node] <= nodes[node].capacity);
        assert_true(shape.ranks_per_node ? given[node] <= shape.ranks_per_node
                                         : shape.ranks > slots || given[node] <= nodes[node].slots);
    }
    if (node_of_rank)
        assert_true(size == shape.ranks && used == (count < size ? count : size));
    free(node_of_rank);
}

static void every_layout_keeps_the_limits_and_uses_every_node(void **state)
{
    for (int trial = 0; trial < 20000; trial++)
        check_random_layout();
}

/* One node stays open for many rounds after the others are full. */
static void deal_unevenly(int count)
{
    struct host *nodes = xcalloc((size_t)count, sizeof *nodes);
    int size;

    for (int i = 0; i < count; i++)
        nodes[i].slots = i ? 2 : count / 2;
    int *node_of_rank = layout_deal(&(struct shape){.distribution = LAYOUT_CYCLIC}, nodes,
                                    (size_t)count, "it", &size, &error);
    assert_non_null(node_of_rank);
    free(node_of_rank);
    free(nodes);
}

static void hosts_fill_in_turn_or_in_laps(void **state)
{
    const struct {
        struct shape shape;
        const char *nodes;
    } cases[] = {
        {{2, .fill = LAYOUT_SLOTS}, "11"},
        {{8, .fill = LAYOUT_SLOTS}, "11122223"},
        {{4, .distribution = LAYOUT_CYCLIC, .fill = LAYOUT_SLOTS}, "1212"},
        {{5, .ranks_per_node = 4, .fill = LAYOUT_SLOTS}, "11112"},
        {{0, .fill = LAYOUT_LAPS}, "112223"},
        {{9, .fill = LAYOUT_LAPS}, "112223112"},
        {{5, .ranks_per_node = 1, .fill = LAYOUT_LAPS}, "12312"},
        {{7, .fill = LAYOUT_LAPS, .keeps_to_slots = true},
         "the list puts 3 ranks on a, which has room for 2"},
        {{7, .keeps_to_slots = true},
         "7 ranks were asked for, but the list has room for 6 on 3 nodes: 1 too few"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_layout(hosts_of("a:2,b:3,c:1"), cases[i].shape, cases[i].nodes);
}

static void time_is_linear(void **state)
{
    assert_linear(deal_unevenly, 100000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_go_where_srun_puts_them),
        cmocka_unit_test(ranks_per_node_choose_the_node_count),
        cmocka_unit_test(slots_fill_before_any_node_is_crowded),
        cmocka_unit_test(the_impossible_is_refused_with_the_arithmetic),
        cmocka_unit_test(arbitrary_follows_the_list),
        cmocka_unit_test(every_layout_keeps_the_limits_and_uses_every_node),
        cmocka_unit_test(hosts_fill_in_turn_or_in_laps),
        cmocka_unit_test(time_is_linear),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
