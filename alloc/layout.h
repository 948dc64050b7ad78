/* Ranks onto nodes: a pure function, with srun's meaning for each option. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "alloc/hosts.h"

enum distribution {
    LAYOUT_BLOCK,
    LAYOUT_CYCLIC,
    LAYOUT_PLANE,
    LAYOUT_ARBITRARY
};

/* What the user asked for. A count that was not given is 0. */
struct shape {
    int ranks;
    int least_nodes;
    int most_nodes;
    int ranks_per_node;
    enum distribution distribution;
    int plane;
};

/* How many hosts, from the start of the list, the job would like to use. This also refuses what
 * can be seen to be impossible before any host is asked. `owner` ends the sentence "4 nodes were
 * asked for, but ... has 2". */
int layout_count_nodes(const struct shape *shape, const struct hosts *hosts, const char *owner,
                       struct error *error);

/* Returns the index in `nodes` of each rank's node, for the caller to free, and sets `size`.
 * Every node has its slots filled in. An arbitrary distribution is not for this function. */
int *layout_deal(const struct shape *shape, const struct host *nodes, size_t count,
                 const char *owner, int *size, struct error *error);

/* The same for an arbitrary distribution: the ranks follow the mentions in the list. `slots`
 * receives an array for the caller to free, of each rank's cores as the list holds them. */
int *layout_follow(const struct shape *shape, const struct hosts *hosts, int *size,
                   const char ***slots, struct error *error);
