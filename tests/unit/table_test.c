#include "rdma/table.h"

#include <fcntl.h>
#include <time.h>

#include "base/wire.h"
#include "rdma/endpoints.h"
#include "tests/unit/made_node.h"

static struct made_node node;
static struct endpoints *endpoints;

static int release(void **state)
{
    endpoints_destroy(endpoints);
    endpoints = NULL;
    made_node_release(&node);
    return 0;
}

/* Returns the node's rows. */
static json_t *load(const char *words, int ranks, const char *name)
{
    release(NULL);
    assert_int_equal(made_node_choose(&node, words, ranks, NULL), WINDOWS_TAKEN);
    endpoints = endpoints_load(node.windows, 6000, &node.why);
    assert_non_null(endpoints);
    return endpoints_rows(endpoints, name);
}

/* Takes the nodes. Returns the parsed document, or NULL. */
static json_t *join(json_t *nodes, int size)
{
    struct buffer text = {0};
    int result = table_join(node.network, MADE_KEY, size, nodes, &text, &node.why);
    json_t *document = result == 0 ? json_loads(text.data, JSON_REJECT_DUPLICATES, NULL) : NULL;

    assert_true(result == 0 ? document != NULL : text.size == 0);
    buffer_release(&text);
    json_decref(nodes);
    return document;
}

static const json_t *table_at(const json_t *document, int table)
{
    return json_array_get(json_object_get(document, "tables"), (size_t)table);
}

static const json_t *row_at(const json_t *document, int table, int row)
{
    return json_array_get(json_object_get(table_at(document, table), "rows"), (size_t)row);
}

static void ip_windows_listen_in_table_order(void **state)
{
    made_node_init(&node, 16);
    json_t *document = join(json_pack("[o]", load("ip,mpi,upc,instances=2", 2, "n\"1")), 2);
    struct strv env = {0};
    int count;
    const int *sockets = endpoints_sockets(endpoints, 1, &count);

    assert_int_equal(wire_int(document, "job_key"), MADE_KEY);
    assert_int_equal(count, 8);
    for (int i = 0; i < count; i++) {
        const json_t *row = row_at(document, i, 1);
        struct sockaddr_in address = {0};
        int listens = 0;

        getsockname(sockets[i], (struct sockaddr *)&address, &(socklen_t){sizeof address});
        getsockopt(sockets[i], SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
        assert_true(listens);
        assert_int_equal(wire_int(row, "port"), ntohs(address.sin_port));
        assert_string_equal(wire_name(row, "address"), inet_ntoa(address.sin_addr));
        assert_string_equal(wire_name(row, "adapter"), i < 4 ? "ib0" : "eth1");
        assert_string_equal(wire_name(row, "node"), "n\"1");
        assert_int_equal(wire_int(row, "window"), 4 + i % 4);
        assert_string_equal(wire_name(table_at(document, i), "protocol"), i & 2 ? "upc" : "mpi");
        assert_int_equal(wire_int(table_at(document, i), "instance"), i & 1);
    }
    int first = sockets[0];
    endpoints_hand_over(endpoints, 1);
    assert_int_equal(fcntl(first, F_GETFD), -1);
    endpoints_export(endpoints, "t", 5, &env);
    assert_made(strv_join(&env, " "),
                "MUSTER_NETWORK_TABLE=t MUSTER_WINDOW_FDS=5,6,7,8,9,10,11,12");
    strv_release(&env);
    json_decref(document);
}

static void us_windows_are_shares(void **state)
{
    made_node_init(&node, 10);
    json_t *document = join(json_pack("[o]", load("us", 2, "n1")), 2);

    assert_made(json_dumps(row_at(document, 0, 1), JSON_COMPACT),
                "{\"rank\":1,\"node\":\"n1\",\"adapter\":\"mlx5_0\",\"port\":1,\"lid\":7,"
                "\"gid\":\"fe80::1\",\"gid_index\":0,\"pkey\":32769,\"pkey_index\":1,"
                "\"reg_bytes\":3000,\"queue_pairs\":100,\"window\":1}");
    assert_string_equal(wire_name(row_at(document, 1, 1), "gid"), "::ffff:192.0.2.1");
    assert_string_equal(endpoints_cgroup_lines(endpoints)->items[1],
                        "mlx5_1 hca_handle=max hca_object=800");
    json_decref(document);

    document = join(json_pack("[o]", load("us,ipv6,dedicated", 2, "n1")), 2);
    assert_int_equal(wire_int(row_at(document, 1, 0), "gid_index"), 1);
    assert_int_equal(wire_int(row_at(document, 1, 0), "queue_pairs"), 500);
    json_decref(document);

    release(NULL);
    made_node_choose(&node, "us,bulk_xfer=6k", 1, NULL);
    assert_null(endpoints_load(node.windows, 6000, &node.why));
    assert_contains(node.why.text, "bulk_xfer asks for 6144");
}

static void nodes_may_differ_in_adapters_but_not_in_mode(void **state)
{
    made_node_init(&node, 8);
    json_t *first = load("devname=mlx5_1", 1, "n1");
    node.ranks[0].number = 1;
    json_t *document = join(json_pack("[oO]", load("us", 1, "n2"), first), 2);

    assert_string_equal(wire_name(row_at(document, 0, 0), "node"), "n1");
    assert_int_equal(wire_int(row_at(document, 1, 0), "rank"), 1);
    assert_null(row_at(document, 1, 1));
    json_decref(document);
    assert_null(join(json_pack("[oo]", first, load("ip", 1, "n2")), 2));
    assert_contains(node.why.text, "n1 has us windows and n2 has ip");
}

static void broken_rows_are_refused(void **state)
{
    static const char *const changes[] = {"{\"ranks\": [0, 0]}",        "{\"ranks\": [0, 2]}",
                                          "{\"ranks\": [-1, 0]}",       "{\"ranks\": []}",
                                          "{\"ranks\": [0]}",           "{\"cells\": [0, 0, 0]}",
                                          "{\"places\": [{}]}",         "{\"places\": []}",
                                          "{\"cells\": [-1, 0, 0, 1]}", "{\"mode\": \"other\"}"};

    made_node_init(&node, 8);
    for (size_t i = 0; i < LENGTH(changes); i++) {
        json_t *rows = load("devname=mlx5_0", 2, "n1");

        json_object_update_new(rows, json_loads(changes[i], 0, NULL));
        assert_null(join(json_pack("[o]", rows), 2));
    }
    assert_null(join(json_array(), 1));
}

static void large_tables_are_quick(void **state)
{
    const int size = 65536;
    json_t *nodes = json_array();
    struct buffer text = {0};

    made_node_init(&node, 256);
    json_t *model = load("ip,instances=2", MADE_RANKS, "node1234");
    for (int first = 0; first < size; first += MADE_RANKS) {
        json_t *rows = json_deep_copy(model);

        for (int i = 0; i < MADE_RANKS; i++)
            json_integer_set(json_array_get(json_object_get(rows, "ranks"), (size_t)i), first + i);
        json_array_append_new(nodes, rows);
    }
    clock_t start = clock();
    assert_int_equal(table_join(node.network, MADE_KEY, size, nodes, &text, &node.why), 0);
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    print_message("# %zu bytes from %zu, in %.3f s\n", text.size,
                  json_dumpb(nodes, NULL, 0, JSON_COMPACT), seconds);
#ifndef __SANITIZE_ADDRESS__
    assert_true(seconds < 1);
#endif
    buffer_release(&text);
    json_decref(model);
    json_decref(nodes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(ip_windows_listen_in_table_order, release),
        cmocka_unit_test_teardown(us_windows_are_shares, release),
        cmocka_unit_test_teardown(nodes_may_differ_in_adapters_but_not_in_mode, release),
        cmocka_unit_test_teardown(broken_rows_are_refused, release),
        cmocka_unit_test_teardown(large_tables_are_quick, release),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
