/* Devices as the running kernel shows them. No runtime is loaded and no device is opened. */
#include "topo/devices.h"

#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "topo/indexes.h"

/* Adds the paths of a folder's entries that start with a prefix, with numbers in their order. */
static void list(struct strv *paths, const char *folder, const char *prefix,
                 int (*order)(const struct dirent **, const struct dirent **))
{
    char *path = file_system_path("%s", folder);
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, order);

    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.' &&
            strncmp(entries[i]->d_name, prefix, strlen(prefix)) == 0)
            strv_addf(paths, "%s/%s", folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    free(path);
}

/* The rest of a file's first line that starts with a key; empty if there is none. To be freed. */
static char *read_text(const char *folder, const char *name, const char *key)
{
    char *path = file_system_path("%s/%s", folder, name);
    struct strv lines = {0};
    struct error ignored;
    const char *rest = NULL;

    file_read_lines(path, &lines, &ignored);
    for (size_t i = 0; !rest && i < lines.count; i++)
        if (strncmp(lines.items[i], key, strlen(key)) == 0)
            rest = lines.items[i] + strlen(key);
    char *text = xstrdup(rest ? rest + strspn(rest, " \t") : "");
    strv_release(&lines);
    free(path);
    return text;
}

/* -1 when there is none. */
static long read_number(const char *folder, const char *name, const char *key, int base)
{
    char *text = read_text(folder, name, key), *end;
    long number = strtol(text, &end, base);

    if (end == text)
        number = -1;
    free(text);
    return number;
}

/* Containers and device cgroups hide a GPU by withholding its device file. A MUSTER_SYSROOT
 * without /dev hides nothing. */
static bool may_open(const char *prefix, long number)
{
    char *folder = file_system_path("/dev");
    char *path = xasprintf("%s/%s%ld", folder, prefix, number);
    bool allowed = access(path, R_OK | W_OK) == 0 || access(folder, F_OK) < 0;

    free(folder);
    free(path);
    return allowed;
}

/* Adds a device, with the locality that its sysfs folder gives; without one it is near all CPUs. */
static void add(struct devices *devices, hwloc_topology_t topology, const char *folder,
                struct device device)
{
    hwloc_const_bitmap_t all = hwloc_topology_get_topology_cpuset(topology);
    char *cpus = read_text(folder, "local_cpulist", "");
    char *link = file_system_path("%s", folder);
    char *path = realpath(link, NULL);
    long number = read_number(folder, "numa_node", "", 10);
    hwloc_obj_t node =
        number < 0 ? NULL : hwloc_get_numanode_obj_by_os_index(topology, (unsigned)number);
    struct error ignored;

    device.cpus = xcheck(hwloc_bitmap_alloc());
    if (indexes_parse(cpus, device.cpus, &ignored) < 0)
        hwloc_bitmap_copy(device.cpus, node ? node->cpuset : all);
    device.path = path ? strstr(path, "/devices/pci") : NULL;
    if (device.path)
        device.path += strlen("/devices");
    if (device.kind == DEVICE_GPU)
        devices_add_gpu(devices, device);
    else
        devices_add(devices, &device);
    hwloc_bitmap_free(device.cpus);
    free(cpus);
    free(link);
    free(path);
}

/* The driver lists its GPUs by PCI address, which is CUDA's order under PCI_BUS_ID. */
static void find_nvidia(struct devices *devices, hwloc_topology_t topology)
{
    struct strv gpus = {0}, files = {0};
    int before = devices->count;

    list(&gpus, "/proc/driver/nvidia/gpus", "", alphasort);
    for (size_t i = 0; i < gpus.count; i++) {
        long minor = read_number(gpus.items[i], "information", "Device Minor:", 10);
        char *folder = xasprintf("/sys/bus/pci/devices/%s", basename(gpus.items[i]));
        struct device gpu = {.runtime = DEVICE_CUDA,
                             .model = read_text(gpus.items[i], "information", "Model:"),
                             .uuid = read_text(gpus.items[i], "information", "GPU UUID:")};

        if (strchr(gpu.uuid, '?'))
            *gpu.uuid = '\0';
        if (minor < 0 || may_open("nvidia", minor))
            add(devices, topology, folder, gpu);
        free(gpu.model);
        free(gpu.uuid);
        free(folder);
    }
    /* Sandboxes show the device files and nothing else. */
    char *control = file_system_path("/dev/nvidiactl");
    if (devices->count == before && access(control, F_OK) == 0)
        list(&files, "/dev", "nvidia", versionsort);
    for (size_t i = 0; i < files.count; i++) {
        const char *minor = files.items[i] + strlen("/dev/nvidia");

        if (isdigit((unsigned char)*minor) && may_open("nvidia", strtol(minor, NULL, 10)))
            add(devices, topology, files.items[i], (struct device){.runtime = DEVICE_CUDA});
    }
    free(control);
    strv_release(&gpus);
    strv_release(&files);
}

/* ROCm counts in the order of the kernel's compute nodes, of which some are CPUs. */
static void find_amd(struct devices *devices, hwloc_topology_t topology)
{
    struct strv nodes = {0};

    list(&nodes, "/sys/class/kfd/kfd/topology/nodes", "", versionsort);
    for (size_t i = 0; i < nodes.count; i++) {
        long minor = read_number(nodes.items[i], "properties", "drm_render_minor ", 10);

        if (read_number(nodes.items[i], "properties", "simd_count ", 10) <= 0 ||
            !may_open("dri/renderD", minor))
            continue;
        char *folder = xasprintf("/sys/class/drm/renderD%ld/device", minor);
        char *unique = read_text(folder, "unique_id", "");
        struct device gpu = {.runtime = DEVICE_ROCM,
                             .model = read_text(folder, "product_name", ""),
                             .uuid = *unique ? xasprintf("GPU-%s", unique) : NULL};
        add(devices, topology, folder, gpu);
        free(gpu.model);
        free(gpu.uuid);
        free(unique);
        free(folder);
    }
    strv_release(&nodes);
}

static int compare_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* In PCI order. The graphics built into a processor count only where there is no other GPU. */
static void find_intel(struct devices *devices, hwloc_topology_t topology)
{
    struct strv nodes = {0}, found = {0};

    list(&nodes, "/sys/class/drm", "renderD", versionsort);
    for (size_t i = 0; i < nodes.count; i++) {
        long vendor = read_number(nodes.items[i], "device/vendor", "", 16);
        long minor = strtol(strrchr(nodes.items[i], 'D') + 1, NULL, 10);

        if (devices_runtime_of((unsigned)vendor) != DEVICE_LEVEL_ZERO ||
            !may_open("dri/renderD", minor))
            continue;
        char *address = read_text(nodes.items[i], "device/uevent", "PCI_SLOT_NAME=");
        bool built_in = strncmp(address, "0000:00:02.", strlen("0000:00:02.")) == 0;
        strv_addf(&found, "%d%s %s/device", built_in, address, nodes.items[i]);
        free(address);
    }
    if (found.count)
        qsort(found.items, found.count, sizeof(char *), compare_text);
    for (size_t i = 0; i < found.count; i++)
        if (found.items[i][0] == '0' || devices_count(devices, DEVICE_GPU) == 0)
            add(devices, topology, strchr(found.items[i], ' ') + 1,
                (struct device){.runtime = DEVICE_LEVEL_ZERO});
    strv_release(&nodes);
    strv_release(&found);
}

static void find_cards(struct devices *devices, hwloc_topology_t topology)
{
    struct strv cards = {0};

    list(&cards, "/sys/class/mic", "mic", versionsort);
    for (size_t i = 0; i < cards.count; i++) {
        char *folder = xasprintf("%s/device", cards.items[i]);
        char *state = read_text(cards.items[i], "state", "");
        long cores = read_number(cards.items[i], "active_cores", "", 16);
        struct device card = {.kind = DEVICE_MIC,
                              .runtime = DEVICE_OFFLOAD,
                              .name = basename(cards.items[i]),
                              .id = basename(cards.items[i]) + strlen("mic"),
                              .model = read_text(cards.items[i], "family", ""),
                              .cores = cores > 0 ? (int)cores : 0};

        if (isdigit((unsigned char)*card.id) && (!*state || strcmp(state, "online") == 0))
            add(devices, topology, folder, card);
        free(state);
        free(card.model);
        free(folder);
    }
    strv_release(&cards);
}

/* An adapter whose ports are all down is of no use to a rank. */
static bool is_down(const char *adapter)
{
    char *folder = xasprintf("%s/ports", adapter);
    struct strv ports = {0};

    list(&ports, folder, "", alphasort);
    bool down = ports.count > 0;
    for (size_t i = 0; down && i < ports.count; i++)
        down = read_number(ports.items[i], "state", "", 10) == 1;
    strv_release(&ports);
    free(folder);
    return down;
}

static void find_adapters(struct devices *devices, hwloc_topology_t topology)
{
    struct strv adapters = {0};

    list(&adapters, "/sys/class/infiniband", "", versionsort);
    list(&adapters, "/sys/class/cxi", "cxi", versionsort);
    for (size_t i = 0; i < adapters.count; i++) {
        char *folder = xasprintf("%s/device", adapters.items[i]);

        if (!is_down(adapters.items[i]))
            add(devices, topology, folder,
                (struct device){.kind = DEVICE_ADAPTER, .name = basename(adapters.items[i])});
        free(folder);
    }
    strv_release(&adapters);
}

void devices_discover(struct devices *devices, hwloc_topology_t topology)
{
    struct devices recorded = {0};
    bool found[DEVICE_KINDS];

    find_nvidia(devices, topology);
    find_amd(devices, topology);
    find_intel(devices, topology);
    find_cards(devices, topology);
    find_adapters(devices, topology);
    /* On the real machine, what is only on the PCI bus has no driver or is hidden from us. */
    if (hwloc_topology_is_thissystem(topology) && !getenv("HWLOC_XMLFILE"))
        return;
    for (int kind = 0; kind < DEVICE_KINDS; kind++)
        found[kind] = devices_count(devices, kind) > 0;
    devices_from_topology(&recorded, topology);
    for (int i = 0; i < recorded.count; i++)
        if (!found[recorded.items[i].kind])
            devices_add(devices, &recorded.items[i]);
    devices_release(&recorded);
}
