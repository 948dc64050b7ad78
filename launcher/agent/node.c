#include "launcher/agent/node.h"

#include <stdlib.h>

#include "base/env.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/node/blueprint.h"
#include "launcher/node/grant.h"
#include "launcher/protocol.h"
#include "rdma/fabric.h"
#include "rdma/interfaces.h"
#include "topo/indexes.h"

/* Containers and namespaces make several hosts of one machine. This is the same for all of them
 * that run on the same CPUs. */
static json_t *machine_identity(const struct node *node)
{
    struct buffer identity = {0};
    struct error unknown;
    char *cpus = NULL;

    if (file_read("/proc/sys/kernel/random/boot_id", 36, &identity, &unknown) < 0)
        buffer_printf(&identity, "%d", node->index);
    hwloc_bitmap_asprintf(&cpus, node->hardware->usable);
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

static json_t *summarize(const struct node *node, const json_t *setup)
{
    struct strv wishes = {0};
    struct wish wish;

    wire_to_strv(json_object_get(setup, "wishes"), &wishes);
    request_read_wishes(&wishes, &wish, &(struct error){0});
    json_t *summary = hardware_summarize(node->hardware, &wish);
    if (wire_bool(setup, "survey")) {
        char *kind = hardware_kind(node->hardware);

        json_object_set_new(summary, "kind", json_string(kind));
        free(kind);
    }
    wish_release(&wish);
    strv_release(&wishes);
    return summary;
}

/* The launcher's own agent does for itself what a node daemon does for the others. */
static int keep_to_grant(struct node *node, struct error *error)
{
    struct hardware *hardware = node->hardware;

    hwloc_bitmap_zero(hardware->usable);
    if (indexes_parse(wire_name(node->grant, "cpus"), hardware->usable, error) < 0 ||
        indexes_check(hardware->usable, hwloc_topology_get_allowed_cpuset(hardware->topology),
                      "the pool", "CPUs", error) < 0)
        return -1;
    if (node->is_launchers) {
        hwloc_set_cpubind(hardware->topology, hardware->usable, HWLOC_CPUBIND_THREAD);
        grant_export_devices(node->grant, &hardware->devices, &node->own_env);
    }
    return 0;
}

int node_survey(struct node *node, const json_t *setup, struct error *error)
{
    char *blueprint = node->grant ? blueprint_find(wire_name(node->grant, "relay")) : NULL;

    node->fabric = fabric_survey();
    node->hardware = hardware_recall(blueprint, node_has_devices(node), error);
    free(blueprint);
    if (!node->hardware)
        return -1;
    if (node->grant && keep_to_grant(node, error) < 0)
        return -1;
    if (hwloc_bitmap_iszero(node->hardware->usable))
        return error_set(error, "the topology has no CPU that this process may use");
    json_t *hello = summarize(node, setup);
    node->cores = wire_int(hello, "cores");
    node->is_card = wire_bool(hello, "card");
    json_object_update_new(hello, json_pack("{si so so}", "fabric", (int)node->fabric, "interfaces",
                                            interfaces_list(), "machine", machine_identity(node)));
    node_tell(node, MESSAGE_HELLO, hello);
    return 0;
}

int node_adopt_request(struct node *node, const json_t *start, struct error *error)
{
    const struct request *request = node->request =
        request_from_json(json_object_get(start, "request"));
    const char *windows = env_get(&node->own_env, ADAPTERS_WINDOWS_VARIABLE);

    node->linked_pmix = wire_to_text(json_object_get(json_object_get(start, "world"), "libpmix"));
    request_impose(request);
    if (!request->memory && !request->memory_per_core)
        node->request->memory = wire_int64(node->grant, "memory");
    node->adapters = adapters_find(request->network != NULL);
    if (!request->network)
        return 0;
    if (!(node->network = network_parse(request->network, error)))
        return -1;
    return adapters_set_windows(
        node->adapters, windows ? windows : env_get(&request->env, ADAPTERS_WINDOWS_VARIABLE),
        error);
}

void node_release(struct node *node)
{
    hardware_destroy(node->hardware);
    json_decref(node->grant);
    adapters_destroy(node->adapters);
    network_destroy(node->network);
    request_destroy(node->request);
    strv_release(&node->own_env);
    free(node->name);
    free(node->job);
    free(node->linked_pmix);
}

const char *node_public_id(const struct node *node)
{
    return node->request->pool_id ? node->request->pool_id : node->job;
}

void node_tell(const struct node *node, int type, json_t *body)
{
    tree_say(node->tree, type, TO_LAUNCHER, body, NULL, 0);
}

void node_fail(const struct node *node, const char *why)
{
    node_tell(node, MESSAGE_ERROR, json_pack("{so}", "text", wire_from_text(why)));
}

PRINTF_LIKE(3, 0)
static void tell_text(const struct node *node, int type, const char *format, va_list arguments)
{
    char *text = xvasprintf(format, arguments);

    node_tell(node, type, json_pack("{so}", "text", wire_from_text(text)));
    free(text);
}

void node_notice(const struct node *node, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    tell_text(node, MESSAGE_NOTICE, format, arguments);
    va_end(arguments);
}

void node_warn(const struct node *node, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    tell_text(node, MESSAGE_WARNING, format, arguments);
    va_end(arguments);
}
