#include "rdma/steering.h"

#include <stdlib.h>
#include <string.h>

#include "base/env.h"
#include "base/memory.h"
#include "rdma/fabric.h"

static bool is_driven_by(const struct adapter *adapter, const char *driver)
{
    return strncmp(adapter->name, driver, strlen(driver)) == 0;
}

/* These have verbs too, but MPI does better with their own libraries, and prefers them. */
static bool has_own_library(const struct adapter *adapter)
{
    static const char *const drivers[] = {"hfi1", "qib", "ipath", "efa", "usnic"};

    for (size_t i = 0; i < LENGTH(drivers); i++)
        if (is_driven_by(adapter, drivers[i]))
            return true;
    return false;
}

/* A list of what to use is somebody's finer choice, and stays. A list of what not to use, such as
 * Debian's pml=^ucx, gives way to the former kind, and is joined with another of its own. */
static void select_among(struct strv *env, const char *name, const char *list)
{
    const char *old = env_get(env, name);

    if (old && *old == '^' && *list == '^')
        env_set(env, name, "%s,%s", old, list + 1);
    else if (!old || !*old || *old == '^')
        env_set(env, name, "%s", list);
}

static void suggest(struct strv *env, const char *name, const char *value)
{
    if (!env_get(env, name))
        env_set(env, name, "%s", value);
}

/* UCX counts copies from and to a GPU among its transports, so there it gets an exclusion. */
static void steer_to_transport(enum network_mode mode, const struct adapter *adapter, bool has_gpu,
                               struct strv *env)
{
    if (mode == NETWORK_IP) {
        suggest(env, "UCX_TLS", has_gpu ? "^ib" : "tcp,sm,self");
        select_among(env, "FI_PROVIDER", "tcp");
        select_among(env, "OMPI_MCA_pml", "ob1");
        select_among(env, "OMPI_MCA_btl", "^openib,uct,ofi,usnic");
        return;
    }
    suggest(env, "UCX_TLS", has_gpu ? "^tcp" : "ib,sm,self");
    if (has_own_library(adapter))
        return;
    select_among(env, "FI_PROVIDER", "verbs");
    select_among(env, "OMPI_MCA_pml", "ucx");
    /* By itself, Open MPI takes UCX only for Mellanox's devices. */
    suggest(env, "OMPI_MCA_pml_ucx_tls", "any");
    suggest(env, "OMPI_MCA_pml_ucx_devices", "any");
    /* With its check of destination GIDs, UCX times out on Soft-RoCE's IPv4 ones. */
    if (is_driven_by(adapter, "rxe"))
        suggest(env, "UCX_UD_ETH_DGID_CHECK", "n");
}

/* `eth0`, or `mlx4_0:1` and `mlx4_0:2`. */
static void add_ports(const struct adapter *adapter, struct strv *ports)
{
    if (adapter->kind == ADAPTER_IP)
        strv_add(ports, adapter->name);
    for (size_t i = 0; adapter->kind == ADAPTER_VERBS && i < adapter->port_count; i++)
        if (adapter->ports[i].active)
            strv_addf(ports, "%s:%d", adapter->name, adapter->ports[i].number);
}

/* libfabric takes only one name. */
static void steer_to_adapters(const struct windows *windows, const struct window *own,
                              struct strv *env)
{
    static const char *const contrary[] = {"OMPI_MCA_btl_tcp_if_exclude",
                                           "OMPI_MCA_btl_openib_if_exclude", NULL};
    bool is_ip = windows->mode == NETWORK_IP;
    struct strv ports = {0};

    for (int i = 0; i < windows->per_rank; i += network_windows_per_adapter(windows->network))
        add_ports(own[i].adapter, &ports);
    char *list = strv_join(&ports, ",");
    env_remove(env, contrary);
    env_set(env, "UCX_NET_DEVICES", "%s", list);
    env_set(env, is_ip ? "OMPI_MCA_btl_tcp_if_include" : "OMPI_MCA_btl_openib_if_include", "%s",
            list);
    env_set(env, is_ip ? "FI_TCP_IFACE" : "FI_VERBS_DEVICE_NAME", "%s", own->adapter->name);
    free(list);
    strv_release(&ports);
}

void steering_export(const struct windows *windows, int local_rank, unsigned fabric,
                     struct strv *env)
{
    const struct network *network = windows->network;
    const struct window *own = windows->items + local_rank * windows->per_rank;
    bool names_adapters =
        network->device || network->single || (network->infiniband && windows->mode == NETWORK_IP);

    if (names_adapters || network->infiniband || network->mode != NETWORK_UNSAID)
        steer_to_transport(windows->mode, own->adapter, fabric & FABRIC_GPU, env);
    if (names_adapters)
        steer_to_adapters(windows, own, env);
}
