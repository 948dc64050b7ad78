/* Ranks onto the CPUs, memory and devices of one node. This is a pure function of its request:
 * it reads no file and no variable, and binds nothing. Ranks are numbered from 0 on the node. */
#pragma once

#include <hwloc.h>
#include <stdbool.h>

#include "base/error.h"
#include "base/strv.h"
#include "topo/devices.h"
#include "topo/wish.h"

struct placement_rank {
    int cores;        /* from -c, or else OMP_NUM_THREADS; 0 for an even share */
    const char *slot; /* from a rank file, or NULL. Logical cores `2-3,6`; `1:0-2` or `1:*` for
                       * those of socket 1 */

    /* From a saved plan, each NULL where it is silent. The rank gets exactly these and borrows
     * nothing; `mems` binds only under a wish for a memory policy. */
    const char *cpus, *mems;               /* OS indexes: `0-3,8` */
    const struct strv *devices, *adapters; /* names; an empty list means none */
};

/* The topology, wish and devices must outlive the placement. */
struct placement_request {
    hwloc_topology_t topology;
    hwloc_const_bitmap_t usable;
    int quota;       /* in cores; 0 for none */
    const int *load; /* NULL, or other launches' claims by OS index, up to the last usable CPU */
    const struct wish *wish;
    const struct devices *devices;      /* may be NULL */
    const struct placement_rank *ranks; /* NULL when no rank asks for anything */
    int rank_count;
};

enum placement_policy {
    PLACEMENT_FIRST_TOUCH,
    PLACEMENT_BIND,
    PLACEMENT_PREFER,
};

/* What one rank gets. The sets belong to the placement. */
struct seat {
    hwloc_const_bitmap_t claim; /* the CPUs that it asked for, to be entered in the ledger */
    hwloc_const_bitmap_t share; /* its mask on an otherwise idle node; includes the claim */
    hwloc_const_bitmap_t mems;  /* the NUMA nodes of the policy, or else those local to the share */
    enum placement_policy policy;
    bool borrows; /* the rest of the share yields to other launches' claims */
    bool shared;  /* another launch has claimed some of the claim too */
};

struct placement;

/* Fails when the wish cannot be met, but never for a busy node or for too many ranks. */
struct placement *placement_create(const struct placement_request *request, struct error *error);
void placement_destroy(struct placement *placement);

/* How many ranks of one core each the node has room for; the request's ranks are ignored.
 * It counts hardware threads where the wish does, and is 0 when the wish leaves no core. A map
 * with a count for each place decides alone. */
int placement_capacity(const struct placement_request *request);

const struct seat *placement_seat(const struct placement *placement, int rank);

/* Whether the ranks ask for more than the node's hardware threads, or than the quota. */
bool placement_oversubscribed(const struct placement *placement);

/* The mask to apply now, given the CPUs that other launches claim (NULL for none). */
void placement_mask(const struct placement *placement, int rank, hwloc_const_bitmap_t others,
                    hwloc_bitmap_t mask);

/* A rank's GPUs, cards or adapters, from index 0 until NULL. They are items of the request's. */
const struct device *placement_device(const struct placement *placement, int rank,
                                      enum device_kind kind, int index);

/* Sets, in a rank's environment, the variables that select its GPUs and cards and its part of a
 * shared card. MIC_* settings that the environment has already are kept. */
void placement_export_devices(const struct placement *placement, int rank, struct strv *env);

/* Sets OMP_NUM_THREADS and OMP_PLACES for a rank with this mask, if the environment has neither
 * and `cores_given` says that the user gave -c. With a thread order, sets them in any case, but
 * keeps the user's count. A user's own OMP_PLACES, KMP_AFFINITY or GOMP_CPU_AFFINITY rules. */
void placement_export_threads(const struct placement *placement, int rank,
                              hwloc_const_bitmap_t mask, bool cores_given, struct strv *env);
