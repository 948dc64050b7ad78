/* How many nodes have room for how many ranks: enough to tell whether a job fits. A zeroed struct
 * is empty. */
#pragma once

#include "pool/schedule/need.h"

struct tally {
    int nodes;
    int64_t ranks;
    int highest; /* no node has had more room */
    int with_room[NEED_MAX_ROOM + 1];
};

/* Adds a node, or with a `change` of -1 takes it out. A room of 0 does not count. */
void tally_count(struct tally *tally, int room, int change);
void tally_clear(struct tally *tally);

/* Whether the nodes, at least so many of them, can hold the need. */
bool tally_suffices(const struct tally *tally, const struct need *need, int least_nodes);
