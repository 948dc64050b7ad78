#include "pool/schedule/kind.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

static void number_cores(struct kind *kind)
{
    int quota = kind->hardware->quota;

    offer_init(&kind->offer, kind->hardware->topology, kind->hardware->usable, &(struct wish){0});
    kind->cores = MIN(kind->offer.core_count, quota ? MIN(quota, UNITS_CORES) : UNITS_CORES);
    kind->threads = INT_MAX;
    for (int i = 0; i < kind->cores; i++) {
        units_set(&kind->all, i);
        units_set(&kind->of[RESOURCE_CORES], i);
        units_set(kind->offer.cores[i].slow ? &kind->slow : &kind->fast, i);
        kind->threads = MIN(kind->threads, kind->offer.cores[i].threads);
    }
}

static void number_devices(struct kind *kind)
{
    const struct devices *devices = &kind->hardware->devices;

    for (int i = 0, count = 0; i < devices->count && count < UNITS_DEVICES; i++) {
        const struct device *device = &devices->items[i];

        if (device->kind == DEVICE_ADAPTER)
            continue;
        units_set(&kind->all, UNITS_CORES + count);
        units_set(&kind->of[device->kind == DEVICE_GPU ? RESOURCE_GPUS : RESOURCE_MICS],
                  UNITS_CORES + count);
        kind->devices[count++] = device;
    }
}

static void order_cores(struct kind *kind)
{
    int turns[UNITS_CORES] = {0}; /* how many of its locality's cores it is from the end */
    int count = 0;

    for (int i = 0; i < UNITS_DEVICES && kind->devices[i]; i++) {
        struct units near = {0};

        kind_mark_cores(kind, kind->devices[i]->cpus, &near);
        for (int core = kind->cores - 1, turn = 1; core >= 0; core--)
            if (units_has(&near, core)) {
                turns[core] = turns[core] ? MIN(turns[core], turn) : turn;
                turn++;
            }
    }
    for (int core = 0; core < kind->cores; core++)
        if (!turns[core])
            kind->order[count++] = core;
    kind->far_cores = count;
    for (int turn = kind->cores; turn > 0; turn--)
        for (int core = 0; core < kind->cores; core++)
            if (turns[core] == turn)
                kind->order[count++] = core;
}

struct kind *kind_create(const char *name, struct hardware *hardware)
{
    struct kind *kind = xcalloc(1, sizeof *kind);

    kind->name = xstrdup(name);
    kind->hardware = hardware;
    number_cores(kind);
    number_devices(kind);
    order_cores(kind);
    return kind;
}

void kind_destroy(struct kind *kind)
{
    if (!kind)
        return;
    offer_release(&kind->offer);
    hardware_destroy(kind->hardware);
    free(kind->name);
    free(kind);
}

hwloc_bitmap_t kind_cpus_of(const struct kind *kind, const struct units *units)
{
    hwloc_bitmap_t cpus = xcheck(hwloc_bitmap_alloc());

    for (int unit = -1; (unit = units_next(units, unit)) >= 0 && unit < kind->cores;) {
        const struct offer_core *core = &kind->offer.cores[unit];

        for (int i = 0; i < core->threads; i++)
            hwloc_bitmap_set(cpus, kind->offer.cpus[core->first + i]);
    }
    return cpus;
}

void kind_mark_cores(const struct kind *kind, hwloc_const_bitmap_t cpus, struct units *units)
{
    for (int unit = 0; unit < kind->cores; unit++) {
        const struct offer_core *core = &kind->offer.cores[unit];

        for (int i = 0; i < core->threads; i++)
            if (hwloc_bitmap_isset(cpus, kind->offer.cpus[core->first + i]))
                units_set(units, unit);
    }
}

void kind_mark_device(const struct kind *kind, const char *name, struct units *units)
{
    for (int i = 0; i < UNITS_DEVICES && kind->devices[i]; i++)
        if (strcmp(kind->devices[i]->name, name) == 0)
            units_set(units, UNITS_CORES + i);
}
