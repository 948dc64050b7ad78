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

/* How many ranks each node gets. */
enum fill {
    LAYOUT_EVEN,
    LAYOUT_SLOTS, /* a node's slots are full before the next gets any */
    LAYOUT_LAPS,  /* ranks follow the list's mentions, and start over at its end */
};

/* What the user asked for. A count that was not given is 0. */
struct shape {
    int ranks;
    int least_nodes;
    int most_nodes;
    int ranks_per_node;
    enum distribution distribution;
    int plane;
    enum fill fill;
    bool keeps_to_slots;
};

/* Whether the shape is one for layout_follow(). */
bool layout_follows_list(const struct shape *shape);

/* How many hosts, from the start of the list, the job would like to use. This also refuses what
 * can be seen to be impossible before any host is asked. `owner` ends the sentence "4 nodes were
 * asked for, but ... has 2". */
int layout_count_nodes(const struct shape *shape, const struct hosts *hosts, const char *owner,
                       struct error *error);

/* Returns the index in `nodes` of each rank's node, for the caller to free, and sets `size`.
 * Every node has its slots filled in. */
int *layout_deal(const struct shape *shape, const struct host *nodes, size_t count,
                 const char *owner, int *size, struct error *error);

/* The same for ranks that follow the mentions in the list, once or in laps. `slots`
 * receives an array for the caller to free, of each rank's cores as the list holds them. */
int *layout_follow(const struct shape *shape, const struct hosts *hosts, int *size,
                   const char ***slots, struct error *error);
