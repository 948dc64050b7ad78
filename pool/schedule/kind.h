/* The hardware that like nodes share, as units: core N is unit N, and the Nth GPU or card is unit
 * UNITS_CORES + N. Plain data that owns its members. */
#pragma once

#include "alloc/hardware.h"
#include "pool/schedule/stock.h"
#include "topo/offer.h"

struct kind {
    char *name;
    struct hardware *hardware;
    struct offer offer;
    int cores;   /* the first of the offer's, within the CPU quota */
    int threads; /* of the core with fewest */
    const struct device *devices[UNITS_DEVICES];
    struct units all, of[UNIT_RESOURCES], fast, slow;

    /* The cores as jobs without devices should take them: first the `far_cores` that are beside no
     * device, then the others, so that equally many stay free beside each. */
    int order[UNITS_CORES];
    int far_cores;
};

/* Takes the hardware. */
struct kind *kind_create(const char *name, struct hardware *hardware);
void kind_destroy(struct kind *kind);

/* The caller frees the result. */
hwloc_bitmap_t kind_cpus_of(const struct kind *kind, const struct units *units);
/* These add the cores that have any of the CPUs, and the device of that name if there is one. */
void kind_mark_cores(const struct kind *kind, hwloc_const_bitmap_t cpus, struct units *units);
void kind_mark_device(const struct kind *kind, const char *name, struct units *units);
