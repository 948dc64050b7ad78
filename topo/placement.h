/* Ranks onto the CPUs of one node: a pure function of the topology and the CPUs on offer. */
#pragma once

#include <hwloc.h>

#include "base/error.h"

struct placement;

/* Gives each rank an even share: whole cores while there are enough, then hardware threads, and
 * then one thread for several ranks. The topology must outlive the placement. */
struct placement *placement_create(hwloc_topology_t topology, hwloc_const_bitmap_t usable,
                                   int ranks);
void placement_destroy(struct placement *placement);

/* Moves a rank to the cores that a rank file names, by logical index: `2-3,6`, `1:0-2` for cores
 * of socket 1, or `1:*`. */
int placement_pin(struct placement *placement, int rank, const char *slot, struct error *error);

/* The set belongs to the placement. */
hwloc_const_bitmap_t placement_cpus(const struct placement *placement, int rank);
