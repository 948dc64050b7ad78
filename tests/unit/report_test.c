#include "launcher/usage/report.h"

#include <time.h>

#include "base/wire.h"
#include "tests/unit/unit.h"

static const struct report_outcome outcome = {"j1", 137, 1000, 1012.5};

static json_t *rank_record(int rank, double seconds, bool killed)
{
    return json_pack("{ss si ss si sb sf sf sf sI si}", "world", "j1", "rank", rank, "cpus", "0-3",
                     "status", killed ? 137 : 0, "killed_for_memory", killed, "elapsed_seconds",
                     seconds, "user_seconds", seconds - 1, "system_seconds", 0.5,
                     "peak_memory_bytes", (json_int_t)(killed ? 6 : 2) << 30, "frequency_khz",
                     2400000);
}

/* Takes the reference to the ranks. */
static json_t *node_record(bool shared, json_t *ranks)
{
    return json_pack("{ss sb sn sf sf sf sf sI so}", "tracker", "procfs", "shared", shared,
                     "memory_limit_bytes", "energy_joules", 100.25, "elapsed_seconds", 12.0,
                     "user_seconds", 10.0, "system_seconds", 1.0, "peak_memory_bytes",
                     (json_int_t)8 << 30, "ranks", ranks);
}

static void add_node(struct report *report, int index, const char *name, json_t *record)
{
    report_add_node(report, index, name, record);
    json_decref(record);
}

static struct report *two_nodes(void)
{
    struct report *report = report_create();

    add_node(
        report, 1, "b",
        node_record(true, json_pack("[oo]", rank_record(1, 4, false), rank_record(3, 12, true))));
    add_node(
        report, 0, "a",
        node_record(false, json_pack("[oo]", rank_record(0, 4, false), rank_record(2, 4, false))));
    report_add_node(report, 0, "a", NULL);
    return report;
}

static json_t *parse_document(struct report *report)
{
    char *text = report_document(report, &outcome);
    json_t *document = json_loads(text, JSON_REJECT_DUPLICATES, NULL);

    free(text);
    assert_non_null(document);
    return document;
}

static const json_t *item(const json_t *document, const char *list, size_t index)
{
    return json_array_get(json_object_get(document, list), index);
}

static void the_document_has_totals_nodes_and_ranks(void **state)
{
    struct report *report = two_nodes();
    json_t *document = parse_document(report);
    json_t *last = rank_record(3, 12, true);

    assert_string_equal(wire_name(document, "job"), "j1");
    assert_int_equal(wire_int(document, "status"), 137);
    assert_float_equal(wire_real(document, "elapsed_seconds"), 12.5, 0);
    assert_float_equal(wire_real(document, "user_seconds"), 20, 0);
    assert_float_equal(wire_real(document, "energy_joules"), 200.5, 0);
    assert_int_equal(wire_int64(document, "peak_memory_bytes"), (int64_t)16 << 30);
    assert_true(wire_bool(document, "shared"));
    assert_string_equal(wire_name(item(document, "nodes", 0), "node"), "a");
    assert_int_equal(wire_int(item(document, "nodes", 0), "ranks"), 2);
    for (int rank = 0; rank < 4; rank++)
        assert_int_equal(wire_int(item(document, "ranks", (size_t)rank), "rank"), rank);
    json_object_set_new(last, "node", json_string("b"));
    assert_true(json_equal(item(document, "ranks", 3), last));
    json_decref(last);
    json_decref(document);
    report_destroy(report);
}

static void the_summary_shows_imbalance(void **state)
{
    struct report *report = two_nodes();

    assert_made(report_summary(report, &outcome),
                "job j1: status 137, 4 ranks on 2 nodes, 12.500 s, 22.000 s of CPU\n"
                "per rank            min        mean         max  max/mean  max at\n"
                "elapsed         4.000 s     6.000 s      12.0 s      2.00  rank 3 on b\n"
                "CPU time        3.500 s     5.500 s      11.5 s      2.09  rank 3 on b\n"
                "peak memory       2 GiB       3 GiB       6 GiB      2.00  rank 3 on b\n"
                "frequency      2.40 GHz    2.40 GHz    2.40 GHz      1.00  rank 0 on a\n"
                "energy: 200.5 J; 1 of 2 nodes shared with other work\n"
                "killed for memory: rank 3 on b\n");
    report_destroy(report);
}

static void a_silent_node_makes_totals_unknown(void **state)
{
    struct report *report = two_nodes();

    report_add_node(report, 3, "lost", NULL);
    json_t *document = parse_document(report);
    char *summary = report_summary(report, &outcome);
    assert_true(json_is_null(json_object_get(document, "energy_joules")));
    assert_true(json_is_null(json_object_get(item(document, "nodes", 2), "ranks")));
    assert_true(wire_bool(document, "shared"));
    assert_contains(summary, "energy: unknown");
    assert_contains(summary, "no figures from 1 node\n");
    free(summary);
    json_decref(document);
    report_destroy(report);
}

static void odd_records_still_give_json(void **state)
{
    struct report *report = report_create();

    json_decref(parse_document(report));
    free(report_summary(report, &outcome));
    add_node(report, 0, "\"\xff\n",
             json_loads("{\"user_seconds\": \"x\", \"energy_joules\": -1, \"tracker\": 1,"
                        " \"ranks\": [1, {\"peak_memory_bytes\": 1e300, \"world\": \"\\\"\"}]}",
                        0, NULL));
    json_decref(parse_document(report));
    free(report_summary(report, &outcome));
    report_destroy(report);
}

/* Ranks are dealt round the nodes, so that they arrive out of order. */
static double seconds_for(int nodes)
{
    struct report *report = report_create();
    json_t *ranks = json_array();
    json_t *record = node_record(false, ranks);
    clock_t began = clock();
    size_t lines = 0;

    for (int i = 0; i < 100; i++)
        json_array_append_new(ranks, rank_record(0, 4, false));
    for (int node = 0; node < nodes; node++) {
        for (int i = 0; i < 100; i++)
            json_integer_set(json_object_get(json_array_get(ranks, (size_t)i), "rank"),
                             i * nodes + node);
        report_add_node(report, node, "node", record);
    }
    char *document = report_document(report, &outcome);
    char *summary = report_summary(report, &outcome);
    for (const char *at = document; *at; at++)
        lines += *at == '\n';
    assert_in_range(lines, 101 * nodes, 101 * nodes + 20);
    assert_true(strlen(summary) < 800);
    free(summary);
    free(document);
    json_decref(record);
    report_destroy(report);
    return (double)(clock() - began) / CLOCKS_PER_SEC;
}

static void a_million_ranks_take_linear_time(void **state)
{
#ifdef __SANITIZE_ADDRESS__
    skip();
#endif
    double hundredth = seconds_for(100);

    assert_true(seconds_for(10000) < 10 * 100 * hundredth);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_document_has_totals_nodes_and_ranks),
        cmocka_unit_test(the_summary_shows_imbalance),
        cmocka_unit_test(a_silent_node_makes_totals_unknown),
        cmocka_unit_test(odd_records_still_give_json),
        cmocka_unit_test(a_million_ranks_take_linear_time),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
