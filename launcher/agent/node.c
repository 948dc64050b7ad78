#include "launcher/agent/node.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/protocol.h"
#include "rdma/fabric.h"
#include "rdma/interfaces.h"
#include "topo/topology.h"

/* Containers and namespaces make several hosts of one machine. This is the same for all of them
 * that run on the same CPUs. */
static json_t *machine_identity(const struct node *node)
{
    struct buffer identity = {0};
    struct error unknown;
    char *cpus = NULL;

    if (file_read("/proc/sys/kernel/random/boot_id", 36, &identity, &unknown) < 0)
        buffer_printf(&identity, "%d", node->index);
    hwloc_bitmap_asprintf(&cpus, node->usable);
    buffer_printf(&identity, " %s", cpus);
    json_t *value = wire_from_text(identity.data);
    free(cpus);
    buffer_release(&identity);
    return value;
}

bool node_has_devices(const struct node *node)
{
    return node->fabric & (FABRIC_ADAPTER | FABRIC_GPU);
}

int node_survey(struct node *node, struct error *error)
{
    node->fabric = fabric_survey();
    if (!(node->topology = topology_discover(node_has_devices(node), error)))
        return -1;
    node->usable = topology_usable_cpus(node->topology);
    node->cores = topology_count_cores(node->topology, node->usable);
    if (node->cores == 0)
        return error_set(error, "the topology has no CPU that this process may use");
    node_tell(node, MESSAGE_HELLO,
              json_pack("{si si so so}", "cores", node->cores, "fabric", (int)node->fabric,
                        "interfaces", interfaces_list(), "machine", machine_identity(node)));
    return 0;
}

void node_release(struct node *node)
{
    if (node->topology)
        hwloc_topology_destroy(node->topology);
    hwloc_bitmap_free(node->usable);
    request_destroy(node->request);
    strv_release(&node->own_env);
    free(node->name);
    free(node->job);
    free(node->linked_pmix);
}

void node_tell(const struct node *node, int type, json_t *body)
{
    tree_say(node->tree, type, TO_LAUNCHER, body, NULL, 0);
}

void node_fail(const struct node *node, const char *why)
{
    node_tell(node, MESSAGE_ERROR, json_pack("{so}", "text", wire_from_text(why)));
}

void node_notice(const struct node *node, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    node_tell(node, MESSAGE_NOTICE, json_pack("{so}", "text", wire_from_text(text)));
    free(text);
}
