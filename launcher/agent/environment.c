#include "launcher/agent/environment.h"

#include <stdlib.h>
#include <string.h>

#include "alloc/card.h"
#include "base/env.h"
#include "base/hostrange.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/agent/hints.h"
#include "launcher/agent/staging.h"
#include "launcher/dialect/slurm/variables.h"
#include "launcher/pool/protocol.h"
#include "launcher/protocol.h"
#include "topo/topology.h"

enum meaning {
    RANK,
    TASK_FROM_1,
    LOCAL_RANK,
    NODE_RANK,
    SIZE,
    LOCAL_SIZE,
    NODE,
    MEANINGS
};

static const struct number {
    const char *name;
    enum meaning meaning;
    const char *only_with; /* a site's variable is set only inside the site's job */
} numbers[] = {
    {"MUSTER_RANK", RANK},
    {"MUSTER_SIZE", SIZE},
    {"MUSTER_LOCAL_RANK", LOCAL_RANK},
    {"MUSTER_LOCAL_SIZE", LOCAL_SIZE},
    {"PMIX_RANK", RANK},
    {"PMI_RANK", RANK},
    {"PMI_SIZE", SIZE},
    {"MPI_LOCALRANKID", LOCAL_RANK},
    {"MPI_LOCALNRANKS", LOCAL_SIZE},
    {"OMPI_COMM_WORLD_RANK", RANK},
    {"OMPI_COMM_WORLD_SIZE", SIZE},
    {"OMPI_COMM_WORLD_LOCAL_RANK", LOCAL_RANK},
    {"OMPI_COMM_WORLD_LOCAL_SIZE", LOCAL_SIZE},
    {"OMPI_COMM_WORLD_NODE_RANK", NODE_RANK},
    {"SLURM_PROCID", RANK, "SLURM_JOB_ID"},
    {"SLURM_LOCALID", LOCAL_RANK, "SLURM_JOB_ID"},
    {"SLURM_NODEID", NODE, "SLURM_JOB_ID"},
    {"SLURM_NTASKS", SIZE, "SLURM_JOB_ID"},
    {"SLURM_NPROCS", SIZE, "SLURM_JOB_ID"},
    {"SLURM_STEP_NUM_TASKS", SIZE, "SLURM_STEP_ID"},
    {"PBS_VNODENUM", RANK, "PBS_JOBID"},
    {"PBS_NODENUM", NODE, "PBS_JOBID"},
    {"LSF_PM_TASKID", TASK_FROM_1, "LSF_PM_JOBID"},
    {"MP_CHILD", RANK, "MP_PARTITION"},
    {"MP_PROCS", SIZE, "MP_PARTITION"},
};

/* What another launcher, or the job that this one runs in, told its own ranks. */
static const char *const stale[] = {"PMI_*",
                                    "PMIX_NAMESPACE",
                                    "PMIX_SERVER_*",
                                    "PMIX_DSTORE_*",
                                    "PMIX_ID",
                                    "PMIX_PTL_MODULE",
                                    "OMPI_UNIVERSE_SIZE",
                                    "OMPI_MCA_ess*",
                                    "OMPI_MCA_orte_launch",
                                    "OMPI_MCA_orte_ess_*",
                                    "OMPI_MCA_orte_hnp_uri",
                                    "OMPI_MCA_orte_local_daemon_uri",
                                    "OMPI_MCA_orte_bound_at_launch",
                                    "OMPI_MCA_pmix",
                                    "OMPI_PARENT_PORT",
                                    "HYDI_CONTROL_FD",
                                    "MUSTER_STAGE_DIR",
                                    "MUSTER_STEP_ID",
                                    GRANT_VARIABLE,
                                    "MUSTER_NETWORK_TABLE",
                                    "MUSTER_WINDOW_FDS",
                                    "SLURM_TASK_PID",
                                    "MP_PARTITION",
                                    "MP_CHILD",
                                    "MP_COMMON_TASKS",
                                    "MUSTER_NODE",
                                    ENVIRONMENT_DAEMON_VARIABLE,
                                    NULL};

/* What a site's launcher decides for each node, besides its devices. */
static const char *const of_the_node[] = {"TMPDIR",      "HOSTNAME", "SLURM_*", "SLURMD_*",
                                          "SLINGSHOT_*", "PBS_*",    "LSB_*",   "LSF_*",
                                          "SGE_*",       NULL};

/* Of those, what only served to start the agents. */
static const char *const of_the_step[] = {
    "SLURM_OVERLAP",         "SLURM_WHOLE",        "SLURM_CPU_BIND*",     "SLURM_MPI_TYPE",
    "SLURM_KILL_BAD_EXIT",   "SLURM_WAIT",         "SLURM_JOB_NAME",      "SLURM_EXPORT_ENV",
    "SLURM_NTASKS_PER_NODE", "SLURM_DISTRIBUTION", "SLURM_CPUS_PER_TASK", NULL};

void environment_take_from_site(const struct strv *own, struct strv *env)
{
    static const char *const devices[] = {"CUDA_VISIBLE_DEVICES",
                                          "ROCR_VISIBLE_DEVICES",
                                          "HIP_VISIBLE_DEVICES",
                                          "GPU_DEVICE_ORDINAL",
                                          "ZE_AFFINITY_MASK",
                                          "OFFLOAD_DEVICES",
                                          NULL};

    env_remove(env, devices);
    for (size_t i = 0; i < own->count; i++) {
        const char *entry = own->items[i];

        if ((env_entry_matches(entry, devices) || env_entry_matches(entry, of_the_node)) &&
            !env_entry_matches(entry, of_the_step))
            env_put(env, entry);
    }
}

static void identify_job(const struct node *node, struct strv *env)
{
    const char *id = node_public_id(node);
    const char *step = strchr(id, '.');

    env_set(env, "MUSTER_JOB_ID", "%.*s", (int)strcspn(id, "."), id);
    env_set(env, "MUSTER_LAUNCH_ID", "%s", node->job);
    if (step)
        env_set(env, "MUSTER_STEP_ID", "%s", step + 1);
    if (node->grant)
        env_set(env, POOL_RELAY_VARIABLE, "%s", wire_name(node->grant, "relay"));
}

/* Launchers bind to any CPU that hwloc shows them, whatever their own affinity. */
static void show_only_usable(const struct node *node, struct strv *env)
{
    const struct hardware *hardware = node->hardware;
    char *path = xasprintf("%s/usable.xml", scratch_path(node->scratch));
    hwloc_topology_t part = NULL;

    if (hwloc_topology_is_thissystem(hardware->topology) &&
        !hwloc_bitmap_isequal(hardware->usable, hwloc_get_root_obj(hardware->topology)->cpuset) &&
        hwloc_topology_dup(&part, hardware->topology) == 0 &&
        hwloc_topology_restrict(part, hardware->usable, HWLOC_RESTRICT_FLAG_ADAPT_IO) == 0 &&
        topology_save(part, path, &(struct error){0}) == 0) {
        env_set(env, "HWLOC_XMLFILE", "%s", path);
        env_put(env, "HWLOC_THISSYSTEM=1");
    }
    if (part)
        hwloc_topology_destroy(part);
    free(path);
}

static bool applies(const struct number *number, const struct strv *env)
{
    return !number->only_with || env_get(env, number->only_with);
}

void environment_of_program(const struct node *node, const struct plan *plan,
                            const struct service *service, size_t program, const char *directory,
                            struct strv *env)
{
    const struct part *part = &plan->parts[program];
    const char *own[LENGTH(numbers) + 1] = {NULL};
    const char *parent_port = env_get(&part->env, "OMPI_PARENT_PORT");

    if (!part->clean_env)
        strv_add_all(env, node->request->env.items);
    else if (env_get(&node->request->env, "HOME")) /* Open MPI 5 does not start without it */
        env_set(env, "HOME", "%s", env_get(&node->request->env, "HOME"));
    if (node->started_by_site)
        environment_take_from_site(&node->own_env, env);
    env_merge(env, &part->env);
    if (node->is_card)
        card_adapt_environment(env);
    env_remove(env, stale);
    if (env_get(&part->env, ENVIRONMENT_DAEMON_VARIABLE)) {
        identify_job(node, env);
        show_only_usable(node, env);
        return;
    }
    if (parent_port)
        env_set(env, "OMPI_PARENT_PORT", "%s", parent_port);
    hints_export(node, plan, env);
    service_export(service, &plan->world, env);
    staging_export(node, env);
    if (env_get(env, "PWD"))
        env_set(env, "PWD", "%s", directory);
    if (node->request->convention == CONVENTION_SRUN)
        slurm_variables_of_step(&node->request->env, node->request->pool_id, node->job,
                                &plan->world, env);
    if (env_get(env, "SLURM_JOB_ID"))
        slurm_variables_of_ranks(&plan->world, env);
    if (node->request->convention == CONVENTION_POE)
        env_set(env, "MP_PARTITION", "%s", node->job);
    if (node->request->convention == CONVENTION_OPENMPI)
        env_set(env, "OMPI_UNIVERSE_SIZE", "%d", plan->world.universe);
    if (node->request->convention == CONVENTION_HYDRA &&
        !env_get(env, "GFORTRAN_UNBUFFERED_PRECONNECTED"))
        env_put(env, "GFORTRAN_UNBUFFERED_PRECONNECTED=y");
    if (plan->world.parent)
        env_put(env, "PMI_SPAWNED=1");
    env_set(env, "PMI_JOBID", "%s", plan->world.name);
    identify_job(node, env);
    char *hosts = hostrange_compress(&plan->world.hosts);
    env_set(env, "MUSTER_NODELIST", "%s", hosts);
    for (size_t i = 0, count = 0; i < LENGTH(numbers); i++)
        if (applies(&numbers[i], env))
            own[count++] = numbers[i].name;
    env_remove(env, own);
    free(hosts);
}

/* POE's list of the node's other ranks, behind their count. */
static void add_common_tasks(const struct world *world, int local_rank, struct strv *env)
{
    struct buffer entry = {0};

    buffer_printf(&entry, "MP_COMMON_TASKS=%d", world->local_count - 1);
    for (int i = 0; i < world->local_count; i++)
        if (i != local_rank)
            buffer_printf(&entry, ":%d", world->local_ranks[i]);
    strv_adopt(env, buffer_take(&entry));
}

void environment_of_rank(const struct plan *plan, int local_rank, struct strv *env)
{
    const struct world *world = &plan->world;
    const struct placement *placement = plan->allotment->placement;
    const struct part *part = &plan->parts[world_program_of(world, world->local_ranks[local_rank])];
    const int values[MEANINGS] = {
        [RANK] = world->local_ranks[local_rank],
        [TASK_FROM_1] = world->local_ranks[local_rank] + 1,
        [LOCAL_RANK] = local_rank,
        [NODE_RANK] = world->first_node_rank + local_rank,
        [SIZE] = world->size,
        [LOCAL_SIZE] = world->local_count,
        [NODE] = world->here,
    };

    if (env_get(&part->env, ENVIRONMENT_DAEMON_VARIABLE))
        return;
    for (size_t i = 0; i < LENGTH(numbers); i++)
        if (applies(&numbers[i], env))
            strv_addf(env, "%s=%d", numbers[i].name, values[numbers[i].meaning]);
    if (env_get(env, "MP_PARTITION"))
        add_common_tasks(world, local_rank, env);
    placement_export_devices(placement, local_rank, env);
    placement_export_threads(placement, local_rank,
                             world->cpus ? world->cpus[local_rank]
                                         : placement_seat(placement, local_rank)->share,
                             part->cores > 0, env);
}
