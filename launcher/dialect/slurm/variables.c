#include "launcher/dialect/slurm/variables.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/env.h"
#include "base/hostrange.h"
#include "base/memory.h"
#include "launcher/dialect/slurm/id.h"
#include "launcher/site/protocol.h"

static const char *const renamed[][2] = {
    {"MUSTER_NODELIST", "SLURM_JOB_NODELIST"},
    {"MUSTER_NODELIST", "SLURM_NODELIST"},
    {"MUSTER_NNODES", "SLURM_JOB_NUM_NODES"},
    {"MUSTER_NNODES", "SLURM_NNODES"},

    {"MUSTER_SLOTS_PER_NODE", "SLURM_TASKS_PER_NODE"},
    {"MUSTER_CORES_PER_NODE", "SLURM_JOB_CPUS_PER_NODE"},
    {"MUSTER_PARTITION", "SLURM_JOB_PARTITION"},
    {"MUSTER_ARRAY_JOB_ID", "SLURM_ARRAY_JOB_ID"},
    {"MUSTER_ARRAY_TASK_ID", "SLURM_ARRAY_TASK_ID"},
    {"MUSTER_NODE", "SLURMD_NODENAME"},
};

static void set_id(struct strv *env, const char *id)
{
    char *number = slurm_id_from_pool(id);

    env_set(env, "SLURM_JOB_ID", "%s", number);
    env_set(env, "SLURM_JOBID", "%s", number);
    env_set(env, "SLURM_JOB_UID", "%u", getuid());
    env_set(env, "SLURM_JOB_GID", "%u", getgid());
    free(number);
}

static void set_cluster(const struct strv *source, struct strv *env)
{
    const char *name = env_get(source, SITE_HOME_VARIABLE);

    if (name && *name)
        env_set(env, "SLURM_CLUSTER_NAME", "%s", name);
}

void slurm_variables_of_job(const struct strv *source, struct strv *env)
{
    const char *cores = env_get(source, "MUSTER_CORES_PER_NODE");
    const char *id = env_get(source, "MUSTER_JOB_ID");

    if (!cores || !id)
        return;
    set_id(env, id);
    set_cluster(source, env);
    /* A job has these only if it has asked for a count. */
    if (env_get(env, "SLURM_NTASKS") && !*env_get(env, "SLURM_NTASKS") &&
        env_get(source, "MUSTER_NTASKS"))
        env_set(env, "SLURM_NTASKS", "%s", env_get(source, "MUSTER_NTASKS"));
    if (env_get(env, "SLURM_NTASKS"))
        env_set(env, "SLURM_NPROCS", "%s", env_get(env, "SLURM_NTASKS"));
    /* A step may have a name of its own. */
    if (env_get(source, "MUSTER_JOB_NAME") && (source == env || !env_get(env, "SLURM_JOB_NAME")))
        env_set(env, "SLURM_JOB_NAME", "%s", env_get(source, "MUSTER_JOB_NAME"));
    if (env_get(source, "MUSTER_NODE")) {
        env_set(env, "SLURM_CPUS_ON_NODE", "%ld", strtol(cores, NULL, 10));
        env_put(env, "SLURM_PROCID=0");
        env_put(env, "SLURM_LOCALID=0");
        env_put(env, "SLURM_NODEID=0");
    }
    for (size_t i = 0; i < LENGTH(renamed); i++)
        if (env_get(source, renamed[i][0]))
            env_set(env, renamed[i][1], "%s", env_get(source, renamed[i][0]));
}

/* The caller frees the result. */
static char *count_per_node(const struct rankmap *map, int each)
{
    int *counts = xcalloc((size_t)rankmap_node_count(map), sizeof *counts);

    for (int node = 0; node < rankmap_node_count(map); node++) {
        rankmap_ranks_on(map, node, &counts[node]);
        counts[node] *= each;
    }
    char *text = hostrange_format_counts(counts, (size_t)rankmap_node_count(map));
    free(counts);
    return text;
}

static int cores_per_rank(const struct strv *env)
{
    const char *given = env_get(env, "SLURM_CPUS_PER_TASK");
    long cores = given ? strtol(given, NULL, 10) : 1;

    return cores > 0 && cores <= RANKMAP_MAX_PER_NODE / 2 ? (int)cores : 1;
}

/* Scripts do arithmetic with the id, so a launch's name becomes a number. */
static void describe_lone_step(const char *pool_id, const char *launch, const char *hosts,
                               const struct world *world, struct strv *env)
{
    char *id =
        pool_id ? xstrdup(pool_id) : xasprintf("%llu", strtoull(launch, NULL, 16) % 999999999 + 1);
    char *cores = count_per_node(world->map, cores_per_rank(env));

    set_id(env, id);
    env_set(env, "SLURM_JOB_NODELIST", "%s", hosts);
    env_set(env, "SLURM_NODELIST", "%s", hosts);
    env_set(env, "SLURM_JOB_NUM_NODES", "%zu", world->hosts.count);
    env_set(env, "SLURM_JOB_CPUS_PER_NODE", "%s", cores);
    free(cores);
    free(id);
}

/* They reach the ranks even where the rest of the environment does not. */
static void keep_callers(const struct strv *caller, struct strv *env)
{
    struct strv whole = {0};

    for (size_t i = 0; i < caller->count; i++)
        if (env_entry_matches(caller->items[i], (const char *[]){"SLURM_*", NULL}))
            strv_add(&whole, caller->items[i]);
    env_merge(&whole, env);
    strv_release(env);
    *env = whole;
}

/* A step may also join its job from outside. */
static bool is_inside(const struct strv *caller, const char *step)
{
    const char *job = env_get(caller, "MUSTER_JOB_ID");

    return job && strlen(job) == strcspn(step, ".") && strncmp(job, step, strlen(job)) == 0;
}

void slurm_variables_of_step(const struct strv *caller, const char *pool_id, const char *launch,
                             const struct world *world, struct strv *env)
{
    const char *step = pool_id ? strchr(pool_id, '.') : NULL;
    char *hosts = hostrange_compress(&world->hosts);

    keep_callers(caller, env);
    if (step && is_inside(caller, pool_id))
        slurm_variables_of_job(caller, env);
    else if (pool_id || !env_get(env, "SLURM_JOB_ID"))
        describe_lone_step(pool_id, launch, hosts, world, env);
    if (pool_id)
        set_cluster(caller, env);
    if (step || pool_id || !env_get(env, "SLURM_STEP_ID")) {
        env_set(env, "SLURM_STEP_ID", "%s", step ? step + 1 : "0");
        env_set(env, "SLURM_STEPID", "%s", step ? step + 1 : "0");
    }
    env_set(env, "SLURM_STEP_NODELIST", "%s", hosts);
    env_set(env, "SLURM_STEP_NUM_NODES", "%zu", world->hosts.count);
    env_set(env, "SLURM_NNODES", "%zu", world->hosts.count);
    env_set(env, "SLURM_CPUS_ON_NODE", "%d", world->local_count * cores_per_rank(env));
    env_set(env, "SLURMD_NODENAME", "%s", world->hosts.items[world->here]);
    free(hosts);
}

void slurm_variables_of_ranks(const struct world *world, struct strv *env)
{
    char *counts = count_per_node(world->map, 1);
    struct buffer ranks = {0};

    for (int i = 0; i < world->local_count; i++)
        buffer_printf(&ranks, "%s%d", i ? "," : "", world->local_ranks[i]);
    env_set(env, "SLURM_GTIDS", "%s", ranks.data);
    env_set(env, "SLURM_TASKS_PER_NODE", "%s", counts);
    if (env_get(env, "SLURM_STEP_ID"))
        env_set(env, "SLURM_STEP_TASKS_PER_NODE", "%s", counts);
    buffer_release(&ranks);
    free(counts);
}
