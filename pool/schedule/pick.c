#include "pool/schedule/pick.h"

#include <stdlib.h>

#include "base/memory.h"
#include "topo/placement.h"

/* The cores among which a job without devices chooses, which spare those beside the devices. */
static struct units spare_devices(const struct kind *kind, const struct units *vacant, int cap,
                                  int64_t wanted)
{
    int preferred = wanted == 1 ? 0 : cap ? cap : kind->far_cores;
    struct units cores = {0};

    for (int i = 0, count = 0; i < kind->cores && (count < wanted || i < preferred); i++) {
        if (i == preferred && wanted > 1 && !cap)
            return *vacant;
        if (units_has(vacant, kind->order[i])) {
            units_set(&cores, kind->order[i]);
            count++;
        }
    }
    return cores;
}

static void mark_seats(const struct kind *kind, const struct placement *placement, int ranks,
                       struct units *units)
{
    hwloc_bitmap_t cpus = xcheck(hwloc_bitmap_alloc());
    const struct device *device;

    for (int rank = 0; rank < ranks; rank++) {
        hwloc_bitmap_or(cpus, cpus, placement_seat(placement, rank)->claim);
        for (int type = DEVICE_GPU; type <= DEVICE_MIC; type++)
            for (int i = 0; (device = placement_device(placement, rank, type, i)); i++)
                kind_mark_device(kind, device->name, units);
    }
    kind_mark_cores(kind, cpus, units);
    hwloc_bitmap_free(cpus);
}

/* What a plain launch would take if these were all that the node has. A wish that they cannot meet
 * gives nothing. */
static struct units place(const struct need *need, const struct share *share,
                          const struct units *offered)
{
    const struct kind *kind = share->node->kind;
    struct placement_rank *ranks = xcalloc((size_t)share->ranks, sizeof *ranks);
    hwloc_bitmap_t cpus = kind_cpus_of(kind, offered);
    struct wish wish = need->wish ? *need->wish : (struct wish){0};
    struct device items[UNITS_DEVICES];
    struct devices devices = {items};
    struct units units = {0};

    for (int i = 0; i < share->ranks; i++)
        ranks[i].cores = need->demand.cores;
    for (int unit = UNITS_CORES - 1; (unit = units_next(offered, unit)) >= 0;)
        items[devices.count++] = *kind->devices[unit - UNITS_CORES];
    wish.gpus = (int)share->stock.amounts[RESOURCE_GPUS];
    wish.mics = (int)share->stock.amounts[RESOURCE_MICS];
    if (!wish.gpus)
        wish.gpu_bind = WISH_GPU_UNSET;

    struct placement *placement =
        placement_create(&(struct placement_request){kind->hardware->topology, cpus, .wish = &wish,
                                                     .devices = &devices, ranks, share->ranks},
                         &(struct error){0});
    if (placement)
        mark_seats(kind, placement, share->ranks, &units);
    units_keep(&units, offered);
    placement_destroy(placement);
    hwloc_bitmap_free(cpus);
    free(ranks);
    return units;
}

void pick_stock(const struct need *need, const struct view *view, struct share *share)
{
    const struct kind *kind = share->node->kind;
    struct stock *stock = &share->stock;
    struct units cores = need_units(need, kind, RESOURCE_CORES), placed = {0};
    bool devices = need_wants_devices(need);
    struct stock vacancy;

    need_fill(need, share->node, share->ranks, stock);
    if (need->demand.exclusive)
        return;
    int64_t wanted = stock->amounts[RESOURCE_CORES];

    node_vacancy(share->node, view, &vacancy);
    if (!devices) {
        units_keep(&vacancy.units, &cores);
        if (view->cap || !need->wish)
            vacancy.units = spare_devices(kind, &vacancy.units, view->cap, wanted);
    }
    if (devices || units_count_common(&vacancy.units, &cores) > wanted)
        placed = place(need, share, &vacancy.units);
    /* Ranks that share cores or devices, as some wishes have it, still get what they asked for. */
    for (int i = 0; i < (devices ? UNIT_RESOURCES : 1); i++) {
        struct units mask = need_units(need, kind, i);

        units_fill(&stock->units, &placed, &mask, stock->amounts[i]);
        units_fill(&stock->units, &vacancy.units, &mask, stock->amounts[i]);
    }
}
