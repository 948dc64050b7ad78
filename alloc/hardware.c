#include "alloc/hardware.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/size.h"
#include "base/token.h"
#include "base/wire.h"
#include "topo/indexes.h"
#include "topo/placement.h"
#include "topo/quota.h"
#include "topo/topology.h"

/* Takes the topology. NULL gives NULL. */
static struct hardware *wrap(hwloc_topology_t topology)
{
    if (!topology)
        return NULL;
    struct hardware *hardware = xmalloc(sizeof *hardware);
    *hardware = (struct hardware){topology, topology_usable_cpus(topology)};
    return hardware;
}

struct hardware *hardware_recall(const char *path, bool with_io, struct error *error)
{
    hwloc_topology_t known = path ? topology_recall(path) : NULL;
    struct hardware *hardware =
        wrap(known ? known : topology_discover(with_io || getenv("HWLOC_XMLFILE"), error));

    if (hardware) {
        hardware->quota = hwloc_topology_is_thissystem(hardware->topology) ? quota_cores() : 0;
        devices_discover(&hardware->devices, hardware->topology);
    }
    return hardware;
}

struct hardware *hardware_discover(bool with_io, struct error *error)
{
    return hardware_recall(NULL, with_io, error);
}

struct hardware *hardware_load(const char *source, struct error *error)
{
    struct hardware *hardware = wrap(topology_load(source, error));

    if (hardware)
        devices_from_topology(&hardware->devices, hardware->topology);
    return hardware;
}

void hardware_destroy(struct hardware *hardware)
{
    if (!hardware)
        return;
    devices_release(&hardware->devices);
    hwloc_bitmap_free(hardware->usable);
    hwloc_topology_destroy(hardware->topology);
    free(hardware);
}

json_t *hardware_to_json(const struct hardware *hardware, struct error *error)
{
    char *xml = topology_to_xml(hardware->topology, error);

    if (!xml)
        return NULL;
    char *usable = indexes_format(hardware->usable);
    json_t *object =
        json_pack("{so ss si so}", "topology", wire_from_text(xml), "usable", usable, "quota",
                  hardware->quota, "devices", devices_to_json(&hardware->devices));
    free(usable);
    free(xml);
    return object;
}

struct hardware *hardware_from_json(json_t *object, struct error *error)
{
    char *xml = wire_text(object, "topology");
    struct hardware *hardware = wrap(topology_from_xml(xml, error));

    free(xml);
    if (!hardware)
        return NULL;
    hwloc_bitmap_list_sscanf(hardware->usable, wire_name(object, "usable"));
    hardware->quota = wire_int(object, "quota");
    if (devices_from_json(&hardware->devices, json_object_get(object, "devices"), error) == 0)
        return hardware;
    hardware_destroy(hardware);
    return NULL;
}

static void note(struct buffer *text, const char *what, hwloc_const_bitmap_t cpus)
{
    char *list = indexes_format(cpus);

    buffer_printf(text, "%s %s\n", what, list);
    free(list);
}

/* Machines of one model differ in serial numbers, and in a few pages of memory. */
char *hardware_kind(const struct hardware *hardware)
{
    hwloc_topology_t topology = hardware->topology;
    struct buffer text = {0};

    for (int depth = 0; depth < hwloc_topology_get_depth(topology); depth++)
        for (hwloc_obj_t next = NULL; (next = hwloc_get_next_obj_by_depth(topology, depth, next));)
            note(&text, hwloc_obj_type_string(next->type), next->cpuset);
    for (hwloc_obj_t numa = NULL;
         (numa = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, numa));) {
        buffer_printf(&text, "%u %" PRIu64, numa->os_index,
                      numa->attr->numanode.local_memory / (SIZE_GIB / 4));
        note(&text, topology_is_hbm(numa) ? "hbm" : "", numa->cpuset);
    }
    for (int i = 0; i < hardware->devices.count; i++) {
        const struct device *device = &hardware->devices.items[i];

        buffer_printf(&text, "%s %s ", device->model, device->path);
        note(&text, device->name, device->cpus);
    }
    buffer_printf(&text, "%d", hardware->quota);
    note(&text, "", hardware->usable);
    char *kind = xasprintf("%016" PRIx64, token_digest(text.data));
    buffer_release(&text);
    return kind;
}

json_t *hardware_summarize(const struct hardware *hardware, const struct wish *wish)
{
    struct placement_request request = {hardware->topology, hardware->usable, hardware->quota,
                                        .wish = wish};

    return json_pack("{si si sb}", "cores", placement_capacity(&request), "gpus",
                     devices_count(&hardware->devices, DEVICE_GPU), "card",
                     topology_is_card(hardware->topology));
}

int64_t hardware_memory(const struct hardware *hardware)
{
    return (int64_t)hwloc_get_root_obj(hardware->topology)->total_memory;
}
