#include "topo/devices.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/env.h"
#include "base/memory.h"
#include "topo/indexes.h"

static char *copy(const char *text)
{
    return xstrdup(text ? text : "");
}

void devices_add(struct devices *devices, const struct device *device)
{
    struct device added = *device;

    added.name = copy(device->name);
    added.id = copy(device->id);
    added.model = copy(device->model);
    added.uuid = copy(device->uuid);
    added.path = copy(device->path);
    added.cpus = xcheck(hwloc_bitmap_dup(device->cpus));
    devices->items = xextend(devices->items, (size_t)devices->count, sizeof added);
    devices->items[devices->count++] = added;
}

void devices_add_gpu(struct devices *devices, struct device gpu)
{
    static const char *const prefixes[DEVICE_RUNTIMES] = {"gpu", "cuda", "rsmi", "ze", "mic"};
    char name[32], id[16];
    int index = 0;

    for (int i = 0; i < devices->count; i++)
        index += devices->items[i].runtime == gpu.runtime;
    snprintf(id, sizeof id, "%d", index);
    snprintf(name, sizeof name, "%s%d", prefixes[gpu.runtime], index);
    gpu.kind = DEVICE_GPU;
    gpu.id = id;
    gpu.name = gpu.name ? gpu.name : name;
    devices_add(devices, &gpu);
}

void devices_release(struct devices *devices)
{
    for (int i = 0; i < devices->count; i++) {
        struct device *device = &devices->items[i];

        free(device->name);
        free(device->id);
        free(device->model);
        free(device->uuid);
        free(device->path);
        hwloc_bitmap_free(device->cpus);
    }
    free(devices->items);
    *devices = (struct devices){0};
}

int devices_count(const struct devices *devices, enum device_kind kind)
{
    int count = 0;

    for (int i = 0; i < devices->count; i++)
        count += devices->items[i].kind == kind;
    return count;
}

const struct device *devices_first(const struct devices *devices, enum device_runtime runtime)
{
    for (int i = 0; i < devices->count; i++)
        if (devices->items[i].runtime == runtime)
            return &devices->items[i];
    return NULL;
}

const char *devices_variable(enum device_runtime runtime)
{
    static const char *const names[DEVICE_RUNTIMES] = {NULL, "CUDA_VISIBLE_DEVICES",
                                                       "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK",
                                                       "OFFLOAD_DEVICES"};

    return names[runtime];
}

enum device_runtime devices_runtime_of(unsigned vendor)
{
    return vendor == 0x10de   ? DEVICE_CUDA
           : vendor == 0x1002 ? DEVICE_ROCM
           : vendor == 0x8086 ? DEVICE_LEVEL_ZERO
                              : DEVICE_NO_RUNTIME;
}

/* The device that an entry of a variable names: by position, card number, or the start of a UUID.
 * A name that cannot be traced, such as a MIG slice's, gives the runtime's first device. */
static const struct device *resolve(const struct devices *devices, enum device_runtime runtime,
                                    const char *entry, bool *traced)
{
    bool numeric = isdigit((unsigned char)*entry), all_known = true;
    long position = strtol(entry, NULL, 10);

    *traced = true;
    for (int i = 0; i < devices->count; i++) {
        const struct device *device = &devices->items[i];

        if (device->runtime != runtime)
            continue;
        all_known = all_known && *device->uuid;
        if (runtime == DEVICE_OFFLOAD ? strcmp(device->id, entry) == 0
            : numeric                 ? position-- == 0
                                      : strncasecmp(device->uuid, entry, strlen(entry)) == 0)
            return device;
    }
    *traced = false;
    if (strncmp(entry, "MIG-", 4) == 0 || (strncmp(entry, "GPU-", 4) == 0 && !all_known))
        return devices_first(devices, runtime);
    return NULL;
}

/* Keeps a runtime's devices that a list names, in its order. As in the runtimes, the list ends at
 * its first invalid entry. A `relative` list counts within another, whose ids stay. */
static void narrow(struct devices *devices, enum device_runtime runtime, const char *list,
                   bool relative)
{
    struct devices kept = {0};
    struct strv entries = {0}, seen = {0};
    hwloc_bitmap_t anywhere = xcheck(hwloc_bitmap_alloc());

    for (int i = 0; i < devices->count; i++) {
        if (devices->items[i].runtime != runtime)
            devices_add(&kept, &devices->items[i]);
        else
            hwloc_bitmap_or(anywhere, anywhere, devices->items[i].cpus);
    }
    strv_split(&entries, list, ", ");
    for (size_t i = 0; i < entries.count; i++) {
        bool traced;
        char *entry = entries.items[i];
        const struct device *found = resolve(devices, runtime, entry, &traced);

        if (!found)
            break;
        if (strv_contains(&seen, entry))
            continue;
        strv_add(&seen, entry);
        struct device device = *found;
        const char *tile = strchr(entry, '.');
        char *name = traced ? xasprintf("%s%s", found->name, tile ? tile : "") : xstrdup(entry);
        device.name = name;
        device.id = relative ? device.id : entry;
        device.inherited = true;
        if (!traced) {
            device.cpus = anywhere;
            device.path = device.uuid = NULL;
        }
        devices_add(&kept, &device);
        free(name);
    }
    strv_release(&entries);
    strv_release(&seen);
    hwloc_bitmap_free(anywhere);
    devices_release(devices);
    *devices = kept;
}

void devices_narrow(struct devices *devices, const struct strv *env)
{
    const char *hip = env_get(env, "HIP_VISIBLE_DEVICES");

    /* HIP falls back on CUDA's variable, which is meant for it where there is no other taker. */
    if (!hip && !devices_first(devices, DEVICE_CUDA))
        hip = env_get(env, devices_variable(DEVICE_CUDA));
    for (int runtime = DEVICE_CUDA; devices->count && runtime < DEVICE_RUNTIMES; runtime++) {
        const char *list = env_get(env, devices_variable(runtime));

        /* To the others, an empty list is the same as none given. */
        if (list && (*list || runtime == DEVICE_CUDA || runtime == DEVICE_ROCM))
            narrow(devices, runtime, list, false);
    }
    if (hip && *hip)
        narrow(devices, DEVICE_ROCM, hip, true);
}

#define JSON_FORMAT "{si si ss ss ss ss ss sb si si sb ss}"

json_t *devices_to_json(const struct devices *devices)
{
    json_t *list = json_array();

    for (int i = 0; i < devices->count; i++) {
        const struct device *device = &devices->items[i];
        char *cpus = indexes_format(device->cpus);

        json_array_append_new(
            list,
            json_pack(JSON_FORMAT, "kind", device->kind, "runtime", device->runtime, "name",
                      device->name, "id", device->id, "model", device->model, "uuid", device->uuid,
                      "path", device->path, "inherited", device->inherited, "cores", device->cores,
                      "load", device->load, "withheld", device->withheld, "cpus", cpus));
        free(cpus);
    }
    return list;
}

int devices_from_json(struct devices *devices, json_t *list, struct error *error)
{
    struct device device = {.cpus = xcheck(hwloc_bitmap_alloc())};
    int result = 0;

    for (size_t i = 0; result == 0 && i < json_array_size(list); i++) {
        int kind, runtime, inherited, withheld;
        const char *cpus;

        hwloc_bitmap_zero(device.cpus);
        if (json_unpack(json_array_get(list, i), JSON_FORMAT, "kind", &kind, "runtime", &runtime,
                        "name", &device.name, "id", &device.id, "model", &device.model, "uuid",
                        &device.uuid, "path", &device.path, "inherited", &inherited, "cores",
                        &device.cores, "load", &device.load, "withheld", &withheld, "cpus",
                        &cpus) < 0 ||
            kind < 0 || kind >= DEVICE_KINDS || runtime < 0 || runtime >= DEVICE_RUNTIMES ||
            (*cpus && indexes_parse(cpus, device.cpus, error) < 0)) {
            result = error_set(error, "the description of device %zu is malformed", i);
        } else {
            device.kind = kind;
            device.runtime = runtime;
            device.inherited = inherited;
            device.withheld = withheld;
            devices_add(devices, &device);
        }
    }
    hwloc_bitmap_free(device.cpus);
    return result;
}
