/* Which node each rank runs on. Ranks are numbered from 0, and so are the nodes that have any,
 * in the order of their first ranks. */
#pragma once

#include <jansson.h>

#include "base/error.h"

enum {
    RANKMAP_MAX_RANKS = 1 << 24,
    RANKMAP_MAX_PER_NODE = 65535, /* PMIx's local rank has 16 bits */
};

struct rankmap;

/* Turns any numbering of nodes, each below `limit`, into that one: sets `renumbered` to an array
 * by rank, and returns the old number of each of the `count` nodes. The caller frees both. */
int *rankmap_renumber(const int *node_of_rank, int size, int limit, int **renumbered,
                      size_t *count);

/* Takes ownership of the array. */
struct rankmap *rankmap_create(int *node_of_rank, int size);
void rankmap_destroy(struct rankmap *map);

int rankmap_size(const struct rankmap *map);
int rankmap_node_count(const struct rankmap *map);
int rankmap_node_of(const struct rankmap *map, int rank);

/* A node's ranks, in rising order. The array belongs to the map. */
const int *rankmap_ranks_on(const struct rankmap *map, int node, int *count);

/* A rank's place among the ranks of its node. */
int rankmap_local_rank(const struct rankmap *map, int rank);

/* An array of blocks [first node, nodes, ranks on each]: a new reference. */
json_t *rankmap_to_json(const struct rankmap *map);
struct rankmap *rankmap_from_json(const json_t *blocks, struct error *error);

/* The same blocks in PMI's notation, `(vector,(0,4,2))`, with a cycle written only once.
 * The caller frees the result. */
char *rankmap_to_pmi(const struct rankmap *map);
