/* A placement in the making, and the steps that make it. Private to this folder. */
#pragma once

#include "topo/offer.h"
#include "topo/placement.h"

/* A run of the placement's `granted`. */
struct grant {
    int first, count;
};

struct sitter {
    const struct placement_rank *asked; /* only while the placement is made */
    struct seat seat;
    hwloc_bitmap_t claim, share, mems; /* owned; the first two may be NULL */
    int twin;                          /* an earlier rank with the same CPUs, or -1 */
    int cores;                         /* as asked */
    bool pinned;                       /* the user named its CPUs */
    hwloc_const_bitmap_t near;         /* the CPUs beside its devices, or NULL */
    struct grant grants[DEVICE_KINDS];
    int card_turn; /* its position among the ranks on its first card */
};

struct placement {
    hwloc_topology_t topology;
    const struct wish *wish;
    const struct devices *devices;
    struct sitter *sitters;
    int count;
    bool oversubscribed;

    int *granted; /* indexes of devices */
    int granted_count;
    struct grant pools[DEVICE_KINDS]; /* the job's devices on this node */
    int *users;                       /* how many ranks have each device */
    hwloc_bitmap_t *localities;       /* what `near` points to, for ranks with several devices */
    size_t locality_count;
};

/* 1. Gives CPUs to the ranks for which the user named them, and adds those to `taken`. */
int pin_ranks(struct placement *placement, const struct placement_request *request,
              hwloc_bitmap_t taken, struct error *error);

/* 2. Chooses the job's devices, preferably beside these CPUs, and gives out those that decide where
 * their ranks go. */
int grant_leading(struct placement *placement, hwloc_const_bitmap_t cpus, struct error *error);

/* 3. Gives a claim, and a share if it is larger, to each rank that is not pinned. */
int deal_cpus(struct placement *placement, const struct offer *offer, const int *load,
              struct error *error);

/* The same for a wish that has a map. */
int map_cpus(struct placement *placement, const struct offer *offer, const int *load,
             struct error *error);

/* How many places of the wish's map the offer has. */
int map_count_places(const struct offer *offer, const struct wish *wish);

/* 4. Gives out the devices that follow their ranks' CPUs. */
void grant_following(struct placement *placement);

/* 5. Completes a seat with its NUMA nodes and memory policy. */
int mems_choose(struct placement *placement, int rank, struct error *error);
