/* Starts ranks on this node with windows from rdma/ alone, and no launcher or ledger.
 *
 *     with_windows NETWORK RANKS PROGRAM [ARGS]
 *
 * It leaves the tables in ./table.json, and the lines for an rdma cgroup in ./rdma.max.
 */

#include <err.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/env.h"
#include "base/file.h"
#include "base/quantity.h"
#include "rdma/budget.h"
#include "rdma/endpoints.h"
#include "rdma/fabric.h"
#include "rdma/steering.h"
#include "rdma/table.h"

enum {
    MAX_RANKS = 64,
    FIRST_FD = 900
};

static struct error error;

static void check(bool succeeded)
{
    if (!succeeded)
        errx(125, "%s", error.text);
}

static void write_files(const struct network *network, int64_t key, int size,
                        const struct endpoints *endpoints)
{
    json_t *nodes = json_pack("[o]", endpoints_rows(endpoints, "localhost"));
    const struct strv *lines = endpoints_cgroup_lines(endpoints);
    struct buffer text = {0};

    check(table_join(network, key, size, nodes, &text, &error) == 0 &&
          file_replace("table.json", text.data, text.size, &error) == 0);
    buffer_drop(&text, text.size);
    for (size_t i = 0; i < lines->count; i++)
        buffer_printf(&text, "%s\n", lines->items[i]);
    check(file_replace("rdma.max", text.data, text.size, &error) == 0);
    buffer_release(&text);
    json_decref(nodes);
}

static void become_rank(const struct windows *windows, const struct endpoints *endpoints,
                        const struct budget *budget, int rank, char **argv)
{
    struct strv env = {0};
    int count;
    const int *sockets = endpoints_sockets(endpoints, rank, &count);

    for (int i = 0; i < count; i++)
        dup2(sockets[i], FIRST_FD + i);
    strv_add_all(&env, environ);
    env_set(&env, "MUSTER_RANK", "%d", rank);
    budget_export(budget, &env);
    endpoints_export(endpoints, "table.json", FIRST_FD, &env);
    steering_export(windows, rank, fabric_survey(), &env);
    execvpe(argv[0], argv, env.items);
    err(127, "%s", argv[0]);
}

int main(int argc, char **argv)
{
    struct adapters *adapters = adapters_find(true);
    struct network *network = network_parse(argc > 3 ? argv[1] : "", &error);
    struct windows_rank ranks[MAX_RANKS];
    struct windows_setting setting = {network, adapters, ranks, .key = network_create_key()};
    struct windows *windows;
    struct budget budget;
    int failures = 0;

    check(network && quantity_parse_int(argv[2], 1, MAX_RANKS, &setting.rank_count, &error) == 0);
    int size = setting.rank_count;
    for (int i = 0; i < size; i++)
        ranks[i] = (struct windows_rank){i};
    check(budget_compute(&budget, adapters, &(struct registration_job){size}, 0, &error) == 0 &&
          windows_choose(&setting, &windows, &error) == WINDOWS_TAKEN);
    struct endpoints *endpoints = endpoints_load(windows, budget.rank_bytes, &error);
    check(endpoints);
    write_files(network, setting.key, size, endpoints);
    for (int i = 0; i < size; i++) {
        if (fork() == 0)
            become_rank(windows, endpoints, &budget, i, argv + 3);
        endpoints_hand_over(endpoints, i);
    }
    for (int status; wait(&status) > 0;)
        failures += status != 0;
    endpoints_destroy(endpoints);
    windows_destroy(windows);
    network_destroy(network);
    adapters_destroy(adapters);
    return failures > 0;
}
