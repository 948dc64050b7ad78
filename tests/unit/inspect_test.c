#include "base/wire.h"
#include "launcher/inspect/answer.h"
#include "launcher/inspect/calltree.h"
#include "launcher/inspect/gauge.h"
#include "tests/unit/unit.h"

static char *draw(json_t *stacks)
{
    struct strv lines = {0};

    calltree_draw(stacks, &lines);
    char *text = strv_join(&lines, "\n");
    strv_release(&lines);
    return text;
}

static void the_odd_rank_comes_last(void **state)
{
    json_t *stacks =
        json_pack("{ss ss ss}", "main\ta.c:1\nrun\ta.c:5\nread\tlibc.so.6", "0",
                  "main\ta.c:1\nrun\ta.c:7\nMPI_Recv\t", "1-3,5", "main\ta.c:1\n\033[m\tb", "4");

    assert_made(draw(stacks), "main at a.c:1  [0-5]\n"
                              "|- run at a.c:7  [1-3,5]\n"
                              "|  MPI_Recv  [1-3,5]\n"
                              "|- run at a.c:5  [0]\n"
                              "|  read in libc.so.6  [0]\n"
                              "`- \\x1b[m in b  [4]");
    json_decref(stacks);
}

static void any_tree_of_merges_gives_the_same_answer(void **state)
{
    static const char *const paths[] = {"a\t", "a\t\nb\t", "a\t\nb\t\nc\t", "a\t\nd\t", "e\t"};

    for (int round = 0; round < 200; round++) {
        json_t *parts[8];
        json_t *whole = json_object();
        int count = 1 + random_below(LENGTH(parts));

        for (int i = 0; i < count; i++)
            parts[i] = json_pack("{s{} si}", "stacks", "silence", 10 + i);
        for (int rank = 0; rank < 100; rank++) {
            const char *path = paths[random_below(LENGTH(paths))];

            answer_add_rank(whole, path, rank);
            answer_add_rank(json_object_get(parts[random_below(count)], "stacks"), path, rank);
        }
        for (int child = count - 1; child > 0; child--) {
            answer_merge(parts[random_below(child)], parts[child]);
            json_decref(parts[child]);
        }
        char *expected = draw(whole);
        assert_made(draw(json_object_get(parts[0], "stacks")), expected);
        assert_int_equal(wire_int(parts[0], "silence"), 10);
        free(expected);
        json_decref(whole);
        json_decref(parts[0]);
    }
}

/* Each rank has computed for its percentage of the time. */
static json_t *look(double clock)
{
    static const struct {
        int node;
        const char *cores;
        int percent;
    } ranks[] = {{0, "0", 100}, {0, "1", 40},   {0, "2-3", 90}, {0, "2-3", 90},
                 {1, "0", 90},  {1, "0-1", 90}, {1, "1", 1},    {1, "2", 90}};
    json_t *rows = json_array();

    for (int i = LENGTH(ranks) - 1; i >= 0; i--)
        json_array_append_new(rows, json_pack("{si si ss ss sf}", "rank", i, "node", ranks[i].node,
                                              "cores", ranks[i].cores, "state", "sleeping",
                                              "cpu_seconds", clock * ranks[i].percent / 100));
    return json_pack("{so s[{ss si sf sf} {ss si sf sn}]}", "ranks", rows, "nodes", "host", "b",
                     "node", 1, "clock", clock, "joules", 150 * clock, "host", "a", "node", 0,
                     "clock", clock, "joules");
}

static void two_looks_give_rates_and_findings(void **state)
{
    json_t *before = look(10);
    json_t *now = look(12);
    json_t *view = gauge_compare(before, now);
    const json_t *nodes = json_object_get(view, "nodes");
    const char *expected[][2] = {{"idle", "6"}, {"imbalance", "1"}, {"shared", "4-6"}};

    assert_int_equal(json_array_size(json_object_get(view, "findings")), LENGTH(expected));
    for (size_t i = 0; i < LENGTH(expected); i++) {
        const json_t *finding = json_array_get(json_object_get(view, "findings"), i);

        assert_string_equal(wire_name(finding, "kind"), expected[i][0]);
        assert_string_equal(wire_name(finding, "ranks"), expected[i][1]);
    }
    assert_int_equal(wire_int(json_array_get(nodes, 0), "cpu_percent"), 80);
    assert_true(json_is_null(json_object_get(json_array_get(nodes, 0), "watts")));
    assert_int_equal(wire_int(json_array_get(nodes, 1), "watts"), 150);
    json_decref(view);
    json_decref(now);
    json_decref(before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_odd_rank_comes_last),
        cmocka_unit_test(any_tree_of_merges_gives_the_same_answer),
        cmocka_unit_test(two_looks_give_rates_and_findings),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
