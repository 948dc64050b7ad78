#include "launcher/agent/hints.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/env.h"
#include "base/memory.h"
#include "base/token.h"
#include "base/wire.h"
#include "rdma/fabric.h"
#include "rdma/interfaces.h"
#include "topo/topology.h"

/* Marks the folder of a job that this one runs inside. */
#define OUTER_JOB "/muster-"

struct hints {
    const struct node *node;
    const json_t *description;
    struct strv *env;
    struct strv told; /* for -v */
};

static void suggest(struct hints *hints, const char *name, const char *value)
{
    if (env_get(hints->env, name))
        return;
    env_set(hints->env, name, "%s", value);
    strv_addf(&hints->told, "%s=%s", name, value);
}

/* Without these, Open MPI does not form one world, or not safely beside other jobs. */
static void introduce_open_mpi(const struct node *node, const struct world *world, struct strv *env)
{
    static const char *const folders[] = {
        "OMPI_MCA_btl_vader_backing_directory", "OMPI_MCA_btl_sm_backing_directory",
        "OMPI_MCA_osc_sm_backing_directory", "OMPI_MCA_osc_rdma_backing_directory"};

    /* Each of these would judge that the rank was started alone, or by somebody else. */
    env_put(env, "OMPI_MCA_schizo=^orte,slurm,flux,alps,jsm");
    env_set(env, "OMPI_MCA_orte_precondition_transports", "%016" PRIx64 "-%016" PRIx64,
            token_digest(node->job), token_digest(node->job + 1));
    if (world->cpus)
        env_put(env, "OMPI_MCA_orte_bound_at_launch=1");
    else
        env_put(env, "OMPI_MCA_hwloc_base_binding_policy=none");
    for (size_t i = 0; i < LENGTH(folders); i++) {
        const char *chosen = env_get(env, folders[i]);

        if (!chosen || strstr(chosen, OUTER_JOB))
            env_set(env, folders[i], "%s", scratch_path(node->scratch));
    }
}

static void ask_to_yield(struct hints *hints)
{
    suggest(hints, "OMPI_MCA_mpi_oversubscribe", "1");
    suggest(hints, "MPIR_CVAR_CH4_PROGRESS_THROTTLE", "1");
    suggest(hints, "MPIR_CVAR_ENABLE_HEAVY_YIELD", "1");
    suggest(hints, "I_MPI_WAIT_MODE", "1");
}

static bool is_listed(const json_t *addresses, const json_t *interface)
{
    for (size_t i = 0; i < json_array_size(addresses); i++)
        if (json_equal(json_array_get(addresses, i), json_object_get(interface, "address")))
            return true;
    return false;
}

static void avoid_addresses(struct hints *hints, const json_t *shared)
{
    json_t *interfaces = interfaces_list();
    struct strv bad = {0};
    struct strv good = {0};

    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < json_array_size(interfaces); i++) {
            const json_t *interface = json_array_get(interfaces, i);
            const char *name = wire_name(interface, "name");

            if (is_listed(shared, interface) == (pass == 0) && !strv_contains(&bad, name) &&
                !strv_contains(&good, name))
                strv_add(pass == 0 ? &bad : &good, name);
        }
    }
    if (bad.count > 0 && good.count > 0) {
        strv_add(&bad, "lo");
        char *excluded = strv_join(&bad, ",");
        char *included = strv_join(&good, ",");

        if (!env_get(hints->env, "OMPI_MCA_btl_tcp_if_include") &&
            !wire_bool(hints->description, "interfaces_chosen"))
            suggest(hints, "OMPI_MCA_btl_tcp_if_exclude", excluded);
        /* UCX takes only a list of what it may use, which must not hide an adapter. */
        if (!(hints->node->fabric & FABRIC_ADAPTER))
            suggest(hints, "UCX_NET_DEVICES", included);
        suggest(hints, "FI_TCP_IFACE", good.items[0]);
        free(included);
        free(excluded);
    }
    strv_release(&good);
    strv_release(&bad);
    json_decref(interfaces);
}

/* MPICH reads every PCI device's configuration in every rank. On a node without adapters and GPUs
 * it has no use for that, and can have the topology that the agent has found. */
static void share_topology(struct hints *hints)
{
    static const char *const chosen[] = {"HWLOC_XMLFILE", "HWLOC_SYNTHETIC", "HWLOC_COMPONENTS",
                                         "HWLOC_FSROOT", "HWLOC_THISSYSTEM"};
    char *path = xasprintf("%s/topology.xml", scratch_path(hints->node->scratch));
    bool wanted = !node_has_devices(hints->node);
    struct error ignored;

    for (size_t i = 0; i < LENGTH(chosen); i++)
        wanted &= !env_get(hints->env, chosen[i]);
    if (wanted && (access(path, F_OK) == 0 ||
                   topology_save(hints->node->hardware->topology, path, &ignored) == 0)) {
        suggest(hints, "HWLOC_XMLFILE", path);
        suggest(hints, "HWLOC_THISSYSTEM", "1");
        suggest(hints, "HWLOC_PLUGINS_PATH", "");
    }
    free(path);
}

void hints_export(const struct node *node, const struct plan *plan, struct strv *env)
{
    struct hints hints = {node, plan->description, env};
    struct strv tuning = {0};

    introduce_open_mpi(node, &plan->world, env);
    /* MPICH 5 refuses to choose between PMI and PMIx. One built without PMI-1 ignores this. */
    if (!env_get(env, "MPIR_CVAR_PMI_VERSION"))
        env_put(env, "MPIR_CVAR_PMI_VERSION=1");

    if (node->request->keep_going)
        suggest(&hints, "OMPI_MCA_mpi_ft_enable", "1");
    if (plan->world.oversubscribed)
        ask_to_yield(&hints);
    wire_to_strv(json_object_get(plan->description, "tuning"), &tuning);
    for (size_t i = 0; i < tuning.count; i++) {
        char *value = strchr(tuning.items[i], '=');

        *value++ = '\0';
        suggest(&hints, tuning.items[i], value);
    }
    if (json_array_size(json_object_get(plan->description, "avoid")) > 0)
        avoid_addresses(&hints, json_object_get(plan->description, "avoid"));
    if (node->request->tune && wire_bool(plan->description, "mpich"))
        share_topology(&hints);
    if (node->request->verbose && hints.told.count > 0 && plan->world.here == 0) {
        char *all = strv_join(&hints.told, " ");

        node_notice(node, "set on %s: %s", node->name, all);
        free(all);
    }
    strv_release(&hints.told);
    strv_release(&tuning);
}
