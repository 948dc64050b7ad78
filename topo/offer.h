/* The cores on offer under a wish, as flat arrays in the topology's order. Private to topo/. */
#pragma once

#include <hwloc.h>
#include <stdbool.h>

#include "topo/wish.h"

struct offer_core {
    hwloc_obj_t object;
    hwloc_obj_t home;    /* the nearest object above it that has memory */
    hwloc_obj_t package; /* the root where there are none */
    hwloc_obj_t tile;    /* may be NULL */
    int first, threads;  /* its run of the offer's `cpus` */
    bool slow;
};

struct offer {
    struct offer_core *cores;
    int core_count;
    unsigned *cpus; /* OS indexes */
    int cpu_count;
    hwloc_bitmap_t all; /* the same as a set */
};

/* On a MIC card, the core that holds CPU 0 is left to the system unless it is the only one. */
void offer_init(struct offer *offer, hwloc_topology_t topology, hwloc_const_bitmap_t usable,
                const struct wish *wish);
void offer_release(struct offer *offer);

/* The object of a level that holds a core; at least the core itself. NULL for a missing cache. */
hwloc_obj_t offer_around(const struct offer_core *core, enum wish_level level);

/* Whether the wish makes -c count hardware threads, and fills a core before the next. */
bool offer_packs_threads(const struct wish *wish);
