/* Moves running ranks to other CPUs. */
#pragma once

#include <hwloc.h>

#include "launcher/usage/tracker.h"

struct affinity_move {
    int rank; /* the tracker's number for it */
    hwloc_const_bitmap_t from;
    hwloc_const_bitmap_t to;
};

/* Gives the new mask to each thread of these ranks that has exactly the old one; any other was
 * pinned by the program, as was one that had that mask before its rank did. Threads and processes
 * that are born meanwhile move too. Each call reads all of /proc several times, so make one for
 * all ranks. Returns how many threads it has moved. */
int affinity_move(struct tracker *tracker, const struct affinity_move *moves, size_t count);
