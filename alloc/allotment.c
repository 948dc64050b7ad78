#include "alloc/allotment.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/env.h"
#include "base/memory.h"
#include "base/size.h"
#include "base/wire.h"
#include "rdma/network.h"
#include "topo/topology.h"

/* What a saved plan says of one rank. */
struct pin {
    json_t *entry;
    struct strv devices;
    struct strv adapters;
};

static const char *variable_of(const struct request *request, const struct part *part,
                               const char *name)
{
    const char *own = env_get(&part->env, name);

    return own || part->clean_env ? own : env_get(&request->env, name);
}

int allotment_cores_of(const struct request *request, const struct part *part, bool on_card)
{
    if (part->cores)
        return part->cores;
    const char *threads = on_card ? variable_of(request, part, "MIC_OMP_NUM_THREADS") : NULL;
    long product = 1;

    if (!threads && !(threads = variable_of(request, part, "OMP_NUM_THREADS")))
        return 0;
    /* A list has a count for each level of nested teams. */
    for (char *end; product > 0 && *threads; threads = end + (*end == ',')) {
        long level = strtol(threads, &end, 10);

        product =
            level > 0 && level <= REQUEST_MAX_CORES ? MIN(product * level, REQUEST_MAX_CORES) : 0;
        while (*end == ' ')
            end++;
    }
    return (int)product;
}

static void offer_devices(const struct allotment_order *order, struct devices *offered)
{
    const struct devices *all = &order->hardware->devices;
    struct network *network =
        order->request->network ? network_parse(order->request->network, &(struct error){0}) : NULL;
    const char *named = network ? network->device : NULL;

    for (int i = 0; i < all->count; i++)
        devices_add(offered, &all->items[i]);
    devices_narrow(offered, order->env);
    for (int i = 0; i < offered->count; i++) {
        struct device *device = &offered->items[i];

        device->load = order->device_load ? order->device_load(order->context, device->name) : 0;
        device->withheld =
            strv_contains(order->withheld, device->name) ||
            (device->kind == DEVICE_ADAPTER && named && strcasecmp(device->name, named) != 0);
    }
    network_destroy(network);
}

static const struct strv *read_names(const json_t *entry, const char *key, struct strv *names)
{
    wire_to_strv(json_object_get(entry, key), names);
    return json_object_get(entry, key) ? names : NULL;
}

static void pin_rank(const char *slot, struct pin *pin, struct placement_rank *rank)
{
    if (*slot != '{') {
        rank->slot = slot;
        return;
    }
    pin->entry = json_loads(slot, 0, NULL);
    rank->cpus = json_string_value(json_object_get(pin->entry, "cpus"));
    rank->mems = json_string_value(json_object_get(pin->entry, "mems"));
    rank->devices = read_names(pin->entry, "devices", &pin->devices);
    rank->adapters = read_names(pin->entry, "adapters", &pin->adapters);
}

/* Returns whether -c has asked for several cores for a rank that Muster is to place. */
static bool describe_ranks(const struct allotment_order *order, struct placement_rank *ranks,
                           struct pin *pins)
{
    bool on_card = topology_is_card(order->hardware->topology);
    const struct part *part = order->parts;
    int cores = allotment_cores_of(order->request, part, on_card);
    bool insists = false;

    for (int i = 0, end = part->ranks; i < order->count; i++) {
        const char *slot = order->slots ? order->slots[order->ranks[i]] : NULL;

        for (; order->ranks[i] >= end; end += part->ranks)
            cores = allotment_cores_of(order->request, ++part, on_card);
        ranks[i].cores = cores;
        insists |= part->cores > 1 && !slot;
        if (slot)
            pin_rank(slot, &pins[i], &ranks[i]);
    }
    return insists;
}

static int check_cores(const struct allotment_order *order, const struct allotment *allotment,
                       struct error *error)
{
    const struct hardware *hardware = order->hardware;
    json_t *summary = hardware_summarize(hardware, &order->request->wish);
    int cores = wire_int(summary, "cores");

    json_decref(summary);
    if (order->request->overcommit || !placement_oversubscribed(allotment->placement))
        return 0;
    return error_set(error,
                     "too few cores: %d rank%s for %d in all, but the job may use %d%s, with %d "
                     "hardware threads; "
                     "--overcommit lets them share",
                     order->count, order->count == 1 ? " asks" : "s ask", allotment->cores, cores,
                     cores == hardware->quota ? " under its CPU quota" : "",
                     hwloc_bitmap_weight(hardware->usable));
}

static int limit_memory(const struct allotment_order *order, struct allotment *allotment,
                        struct error *error)
{
    const struct request *request = order->request;
    int64_t present = hardware_memory(order->hardware);

    if (__builtin_mul_overflow(request->memory_per_core, allotment->cores, &allotment->memory))
        allotment->memory = INT64_MAX;
    if (request->memory)
        allotment->memory = request->memory;
    if (!present || allotment->memory <= present)
        return 0;
    char *wanted = size_format(allotment->memory);
    char *have = size_format(present);
    error_set(error, "too little memory: the job asks for %s, but the node has %s", wanted, have);
    free(have);
    free(wanted);
    return -1;
}

static int place(const struct allotment_order *order, struct allotment *allotment,
                 struct error *error)
{
    const struct hardware *hardware = order->hardware;
    struct placement_rank *ranks = xcalloc((size_t)order->count, sizeof *ranks);
    struct pin *pins = xcalloc((size_t)order->count, sizeof *pins);
    bool insists = describe_ranks(order, ranks, pins);
    long long cores = 0;

    allotment->placement =
        placement_create(&(struct placement_request){hardware->topology, hardware->usable,
                                                     hardware->quota, order->load, &allotment->wish,
                                                     &allotment->devices, ranks, order->count},
                         error);
    for (int i = 0; i < order->count; i++) {
        cores += MAX(ranks[i].cores, 1);
        json_decref(pins[i].entry);
        strv_release(&pins[i].devices);
        strv_release(&pins[i].adapters);
    }
    allotment->cores = (int)MIN(cores, INT_MAX);
    free(pins);
    free(ranks);
    return !allotment->placement ? -1 : insists ? check_cores(order, allotment, error) : 0;
}

struct allotment *allotment_create(const struct allotment_order *order, struct error *error)
{
    struct allotment *allotment = xcalloc(1, sizeof *allotment);
    struct wish *wish = &allotment->wish;

    *wish = order->request->wish;
    /* In a job of hosts and cards, devices are for the hosts. */
    if (topology_is_card(order->hardware->topology) && order->count < order->world_size) {
        wish->gpus = wish->gpus_per_rank = wish->mics = 0;
        wish->gpu_bind = WISH_GPU_UNSET;
    }
    offer_devices(order, &allotment->devices);
    if (place(order, allotment, error) == 0 && limit_memory(order, allotment, error) == 0)
        return allotment;

    allotment_destroy(allotment);
    return NULL;
}

void allotment_destroy(struct allotment *allotment)
{
    if (!allotment)
        return;
    placement_destroy(allotment->placement);
    devices_release(&allotment->devices);
    free(allotment);
}
