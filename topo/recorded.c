/* Devices as a topology lists them. */
#include "topo/devices.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"

static void append_path(struct buffer *path, hwloc_obj_t object)
{
    if (!hwloc_obj_type_is_io(object->type))
        return;
    append_path(path, object->parent);
    if (object->type != HWLOC_OBJ_OS_DEVICE)
        buffer_printf(path, "/%llu", (unsigned long long)object->gp_index);
}

/* The caller frees the path. */
static struct device locate(hwloc_topology_t topology, hwloc_obj_t object)
{
    struct buffer path = {0};

    append_path(&path, object);
    return (struct device){.path = buffer_take(&path),
                           .cpus = hwloc_get_non_io_ancestor_obj(topology, object)->cpuset};
}

static bool starts_with(const char *name, const char *prefix)
{
    return name && strncmp(name, prefix, strlen(prefix)) == 0;
}

/* The entry that names a PCI device best, among those of the compute drivers that list it. */
static hwloc_obj_t compute_entry(hwloc_obj_t pci)
{
    static const char *const drivers[] = {"cuda", "nvml", "rsmi", "ze", "opencl"};

    for (size_t i = 0; i < LENGTH(drivers); i++)
        for (hwloc_obj_t entry = pci->io_first_child; entry; entry = entry->next_sibling)
            if (starts_with(entry->name, drivers[i]))
                return entry;
    return NULL;
}

static char *find_info(hwloc_obj_t pci, const char *name)
{
    const char *value = hwloc_obj_get_info_by_name(pci, name);

    for (hwloc_obj_t entry = pci->io_first_child; !value && entry; entry = entry->next_sibling)
        value = hwloc_obj_get_info_by_name(entry, name);
    return (char *)value;
}

/* Display controllers and accelerators, but not the graphics built into an Intel processor. */
static bool looks_like_gpu(const struct hwloc_pcidev_attr_s *pci)
{
    if (pci->vendor_id == 0x8086)
        return pci->class_id >> 8 == 0x03 && pci->bus != 0;
    return pci->class_id >> 8 == 0x03 || pci->class_id == 0x1200;
}

static void add_gpus(struct devices *devices, hwloc_topology_t topology)
{
    bool listed = false;

    /* A record made without hwloc's GPU plugins leaves only the PCI ids to go by. */
    for (hwloc_obj_t pci = NULL; (pci = hwloc_get_next_pcidev(topology, pci));)
        listed = listed || compute_entry(pci);
    for (int runtime = DEVICE_CUDA; runtime <= DEVICE_LEVEL_ZERO; runtime++) {
        for (hwloc_obj_t pci = NULL; (pci = hwloc_get_next_pcidev(topology, pci));) {
            hwloc_obj_t entry = compute_entry(pci);

            if ((int)devices_runtime_of(pci->attr->pcidev.vendor_id) != runtime ||
                (listed ? !entry : !looks_like_gpu(&pci->attr->pcidev)))
                continue;
            struct device gpu = locate(topology, pci);
            gpu.runtime = runtime;
            gpu.name = entry ? entry->name : NULL;
            gpu.uuid = find_info(pci, "NVIDIAUUID");
            if (!(gpu.model = find_info(pci, "GPUModel")))
                gpu.model = find_info(pci, "PCIDevice");
            devices_add_gpu(devices, gpu);
            free(gpu.path);
        }
    }
}

void devices_from_topology(struct devices *devices, hwloc_topology_t topology)
{
    add_gpus(devices, topology);
    for (hwloc_obj_t entry = NULL; (entry = hwloc_get_next_osdev(topology, entry));) {
        struct device device = locate(topology, entry);

        device.name = entry->name;
        if (entry->attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS) {
            device.kind = DEVICE_ADAPTER;
            devices_add(devices, &device);
        } else if (entry->attr->osdev.type == HWLOC_OBJ_OSDEV_COPROC &&
                   starts_with(entry->name, "mic")) {
            const char *cores = find_info(entry, "MICActiveCores");

            device.kind = DEVICE_MIC;
            device.runtime = DEVICE_OFFLOAD;
            device.id = entry->name + strlen("mic");
            device.model = find_info(entry, "MICFamily");
            device.cores = cores ? (int)strtol(cores, NULL, 10) : 0;
            devices_add(devices, &device);
        }
        free(device.path);
    }
}
