/* An MPI_COMM_WORLD as one node sees it: a job's first ranks, or those of one spawn.
 * Plain data, read-only to all but its creator.
 */
#pragma once

#include <hwloc.h>
#include <jansson.h>
#include <stdbool.h>

#include "base/rankmap.h"
#include "base/strv.h"

struct world_program {
    int first_rank;
    int ranks;
    char *command; /* the arguments, joined by spaces */
    char *directory;
};

struct world {
    char *name; /* its PMIx namespace, and the name of its PMI key space */
    int size;
    int universe;
    struct rankmap *map; /* onto positions in `hosts` */
    struct strv hosts;
    struct world_program *programs;
    size_t program_count;

    json_t *parent; /* {"world", "rank"} of the rank that spawned it, or NULL */
    json_t *preput; /* the PMI keys that the parent left, or NULL */

    int here; /* this node's position in `hosts`, or -1 */
    const int *local_ranks;
    int local_count;
    int first_node_rank;  /* ranks of earlier worlds that this node has run */
    hwloc_bitmap_t *cpus; /* by local rank; NULL when the ranks are not bound */
    bool oversubscribed;
    const char *network_table; /* its file, which is not the world's to free; or NULL */
};

/* The index of the program that a rank runs. */
int world_program_of(const struct world *world, int rank);

/* Frees the members, not the struct. */
void world_release(struct world *world);
