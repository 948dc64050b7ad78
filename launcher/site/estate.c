#include "launcher/site/estate.h"

#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/knob.h"
#include "base/memory.h"
#include "base/wire.h"
#include "rdma/adapters.h"
#include "topo/devices.h"
#include "topo/indexes.h"

enum {
    MOST_FILES = 4 /* of one device */
};

struct files {
    dev_t numbers[MOST_FILES];
    int count;
};

struct estate {
    bool binds;
    struct devices devices;
    struct files *files; /* for each device */
    struct adapters *adapters;
    int window_count;
    bool *windows_taken;
};

static void add_file(struct files *files, const char *prefix, const char *name)
{
    char *path = xasprintf("%s%s", prefix, name);
    struct stat status;

    if (files->count < MOST_FILES && stat(path, &status) == 0 && S_ISCHR(status.st_mode))
        files->numbers[files->count++] = status.st_rdev;
    free(path);
}

static void find_nvidia_file(struct files *files, const struct device *device, const char *address)
{
    char *folder = xasprintf("/proc/driver/nvidia/gpus/%s", address);
    char *text = knob_read(folder, "information");
    const char *line = text ? strstr(text, "Device Minor:") : NULL;
    char *minor =
        line ? xasprintf("%ld", strtol(strchr(line, ':') + 1, NULL, 10)) : xstrdup(device->id);

    add_file(files, "/dev/nvidia", minor);
    free(minor);
    free(text);
    free(folder);
}

static void find_files(struct files *files, const struct device *device)
{
    const char *address = basename(device->path);
    char *pattern = xasprintf("/sys/bus/pci/devices/%s/drm/*", address);
    glob_t found = {0};

    if (device->runtime == DEVICE_CUDA)
        find_nvidia_file(files, device, address);
    if (device->kind == DEVICE_MIC)
        add_file(files, "/dev/", device->name);
    if (device->kind == DEVICE_GPU && glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            add_file(files, "/dev/dri/", basename(found.gl_pathv[i]));
    globfree(&found);
    free(pattern);
}

struct estate *estate_create(const json_t *inventory)
{
    struct estate *estate = xmalloc(sizeof *estate);

    *estate = (struct estate){wire_bool(inventory, "binds"), .adapters = adapters_find(false),
                              .window_count = wire_int(inventory, "windows")};
    estate->windows_taken = xcalloc((size_t)estate->window_count + 1, sizeof(bool));
    devices_from_json(&estate->devices,
                      json_object_get(json_object_get(inventory, "hardware"), "devices"),
                      &(struct error){0});
    estate->files = xcalloc((size_t)estate->devices.count + 1, sizeof *estate->files);
    for (int i = 0; i < estate->devices.count; i++)
        find_files(&estate->files[i], &estate->devices.items[i]);
    for (size_t i = 0; i < estate->adapters->count; i++)
        adapter_inspect(&estate->adapters->items[i]);
    return estate;
}

void estate_destroy(struct estate *estate)
{
    if (!estate)
        return;
    adapters_destroy(estate->adapters);
    devices_release(&estate->devices);
    free(estate->files);
    free(estate->windows_taken);
    free(estate);
}

static bool is_hidden(const struct estate *estate, int device, const json_t *entry)
{
    struct strv names = {0};

    wire_to_strv(json_object_get(entry, "devices"), &names);
    bool is_granted = strv_contains(&names, estate->devices.items[device].name);
    strv_release(&names);
    return !is_granted && estate->files[device].count > 0;
}

/* A job's share of each adapter's queue pairs and regions is its share of the CPUs. */
static void share_adapters(const struct estate *estate, int cpus, char *lines, size_t size)
{
    int64_t all = MAX(sysconf(_SC_NPROCESSORS_ONLN), cpus);

    for (size_t i = 0; i < estate->adapters->count; i++) {
        const struct adapter *adapter = &estate->adapters->items[i];
        int64_t objects = (int64_t)adapter->attributes.queue_pairs + adapter->attributes.regions;
        size_t length = strlen(lines);

        if (!adapter->trouble && objects > 0)
            snprintf(lines + length, size - length, "%s hca_handle=max hca_object=%" PRId64 "\n",
                     adapter->name, MIN(objects * cpus / all, INT32_MAX));
    }
}

int estate_confine(const struct estate *estate, const json_t *entry,
                   struct confinement *confinement, struct error *error)
{
    const char *list = wire_name(entry, "cpus");
    hwloc_bitmap_t cpus = xcheck(hwloc_bitmap_alloc());
    int result = strlen(list) < sizeof confinement->cpus
                     ? indexes_parse(list, cpus, error)
                     : error_set(error, "its list of CPUs is too long");

    memset(confinement, 0, sizeof *confinement);
    confinement->memory = wire_int64(entry, "memory");
    snprintf(confinement->cpus, sizeof confinement->cpus, "%s", estate->binds ? list : "");
    share_adapters(estate, hwloc_bitmap_weight(cpus), confinement->rdma, sizeof confinement->rdma);
    hwloc_bitmap_free(cpus);
    for (int i = 0; i < estate->devices.count; i++)
        for (int k = 0; k < estate->files[i].count && is_hidden(estate, i, entry); k++) {
            if (confinement->hidden_count == ORDERS_MOST_HIDDEN)
                return error_set(error, "it has over %d device files to hide", ORDERS_MOST_HIDDEN);
            confinement->hidden[confinement->hidden_count++] = estate->files[i].numbers[k];
        }
    return result;
}

json_t *estate_show_devices(const struct estate *estate, const json_t *entry)
{
    struct devices shown = {0};
    long hidden[DEVICE_RUNTIMES] = {0};

    for (int i = 0; i < estate->devices.count; i++) {
        struct device device = estate->devices.items[i];
        char id[32];

        snprintf(id, sizeof id, "%ld", strtol(device.id, NULL, 10) - hidden[device.runtime]);
        if (device.kind == DEVICE_GPU && hidden[device.runtime] > 0)
            device.id = id;
        devices_add(&shown, &device);
        hidden[device.runtime] += is_hidden(estate, i, entry);
    }
    json_t *list = devices_to_json(&shown);
    devices_release(&shown);
    return list;
}

json_t *estate_take_windows(struct estate *estate, int64_t count, struct error *error)
{
    json_t *numbers = json_array();

    for (int i = 0; i < estate->window_count && (int64_t)json_array_size(numbers) != count; i++)
        if (!estate->windows_taken[i]) {
            estate->windows_taken[i] = true;
            json_array_append_new(numbers, json_integer(i));
        }
    if ((int64_t)json_array_size(numbers) >= count)
        return numbers;
    error_set(error, "it has only %zu windows free", json_array_size(numbers));
    estate_return_windows(estate, numbers);
    json_decref(numbers);
    return NULL;
}

void estate_return_windows(struct estate *estate, const json_t *numbers)
{
    for (size_t i = 0; i < json_array_size(numbers); i++)
        estate->windows_taken[wire_int_at(numbers, i)] = false;
}
