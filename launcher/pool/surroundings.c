#include "launcher/pool/surroundings.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/env.h"
#include "base/hostrange.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/dialect/mpirun/stock.h"
#include "launcher/dialect/slurm/variables.h"
#include "launcher/pool/bequest.h"
#include "launcher/pool/protocol.h"

/* Returns their sum. */
static int export_counts(const json_t *grant, const char *member, const char *name,
                         struct strv *env)
{
    int *counts = xcalloc(json_array_size(grant), sizeof *counts);
    int sum = 0;

    for (size_t i = 0; i < json_array_size(grant); i++)
        sum += counts[i] = wire_int(json_array_get(grant, i), member);
    char *text = hostrange_format_counts(counts, json_array_size(grant));
    env_set(env, name, "%s", text);
    free(text);
    free(counts);
    return sum;
}

void surroundings_describe(const char *id, const char *partition, const json_t *grant,
                           struct strv *env)
{
    struct strv nodes = {0};

    for (size_t i = 0; i < json_array_size(grant); i++)
        strv_add(&nodes, wire_name(json_array_get(grant, i), "node"));
    char *list = hostrange_compress(&nodes);
    env_set(env, POOL_JOB_VARIABLE, "%s", id);
    env_set(env, "MUSTER_JOB_ID", "%s", id);
    env_set(env, "MUSTER_PARTITION", "%s", partition ? partition : "");
    env_set(env, "MUSTER_NODELIST", "%s", list);
    env_set(env, "MUSTER_NNODES", "%zu", nodes.count);
    env_set(env, "MUSTER_NTASKS", "%d",
            export_counts(grant, "ranks", "MUSTER_TASKS_PER_NODE", env));
    export_counts(grant, "cores", "MUSTER_CORES_PER_NODE", env);
    strv_release(&nodes);
    free(list);
}

/* A job that has taken whole nodes without a count has room for a rank on each core. */
static void export_slots(struct strv *env)
{
    const char *tasks = env_get(env, "MUSTER_TASKS_PER_NODE");
    size_t nodes = tasks ? strtoul(env_get(env, "MUSTER_NNODES"), NULL, 10) : 0;
    int *slots = xcalloc(nodes + 1, sizeof *slots);
    int each = bequest_slot_cores(env);

    if (tasks && hostrange_parse_counts(each ? env_get(env, "MUSTER_CORES_PER_NODE") : tasks, slots,
                                        nodes)) {
        for (size_t i = 0; each && i < nodes; i++)
            slots[i] = MAX(slots[i] / each, 1);
        char *text = hostrange_format_counts(slots, nodes);
        env_set(env, "MUSTER_SLOTS_PER_NODE", "%s", text);
        free(text);
    }
    free(slots);
}

void surroundings_complete(const char *folder, struct strv *env)
{
    export_slots(env);
    const char *dialect = env_get(env, SURROUNDINGS_DIALECT_VARIABLE);

    if (dialect && strcmp(dialect, "srun") == 0)
        slurm_variables_of_job(env, env);
    stock_export(folder, env);
}

void surroundings_settle(const char *folder)
{
    stock_await(folder);
}
