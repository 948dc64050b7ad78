#include "base/rankmap.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/wire.h"

struct rankmap {
    int size;
    int node_count;
    int *node_of_rank;
    int *by_node;    /* all ranks, sorted by node */
    int *node_start; /* where each node's begin in by_node; one more marks the end */
};

struct block {
    int first_node;
    int nodes;
    int each;
};

int *rankmap_renumber(const int *node_of_rank, int size, int limit, int **renumbered, size_t *count)
{
    int *old = xcalloc((size_t)limit, sizeof(int));
    int *new_plus_one = xcalloc((size_t)limit, sizeof(int));

    *renumbered = xcalloc((size_t)size, sizeof(int));
    *count = 0;
    for (int rank = 0; rank < size; rank++) {
        int node = node_of_rank[rank];

        if (!new_plus_one[node]) {
            old[(*count)++] = node;
            new_plus_one[node] = (int)*count;
        }
        (*renumbered)[rank] = new_plus_one[node] - 1;
    }
    free(new_plus_one);
    return old;
}

struct rankmap *rankmap_create(int *node_of_rank, int size)
{
    struct rankmap *map = xcalloc(1, sizeof *map);

    map->size = size;
    map->node_of_rank = node_of_rank;
    for (int rank = 0; rank < size; rank++)
        if (node_of_rank[rank] >= map->node_count)
            map->node_count = node_of_rank[rank] + 1;
    map->by_node = xcalloc((size_t)size, sizeof(int));
    map->node_start = xcalloc((size_t)map->node_count + 1, sizeof(int));
    for (int rank = 0; rank < size; rank++)
        map->node_start[node_of_rank[rank]]++;
    for (int node = 1; node <= map->node_count; node++)
        map->node_start[node] += map->node_start[node - 1];
    for (int rank = size - 1; rank >= 0; rank--)
        map->by_node[--map->node_start[node_of_rank[rank]]] = rank;
    return map;
}

void rankmap_destroy(struct rankmap *map)
{
    if (!map)
        return;
    free(map->node_of_rank);
    free(map->by_node);
    free(map->node_start);
    free(map);
}

int rankmap_size(const struct rankmap *map)
{
    return map->size;
}

int rankmap_node_count(const struct rankmap *map)
{
    return map->node_count;
}

int rankmap_node_of(const struct rankmap *map, int rank)
{
    return map->node_of_rank[rank];
}

const int *rankmap_ranks_on(const struct rankmap *map, int node, int *count)
{
    *count = map->node_start[node + 1] - map->node_start[node];
    return map->by_node + map->node_start[node];
}

static int compare_ints(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

int rankmap_local_rank(const struct rankmap *map, int rank)
{
    int count;
    const int *ranks = rankmap_ranks_on(map, map->node_of_rank[rank], &count);

    return (int)((const int *)bsearch(&rank, ranks, (size_t)count, sizeof rank, compare_ints) -
                 ranks);
}

static int run_length(const struct rankmap *map, int rank)
{
    int end = rank;

    while (end < map->size && map->node_of_rank[end] == map->node_of_rank[rank])
        end++;
    return end - rank;
}

/* The longest block that starts at a rank, which it moves past the block. */
static struct block next_block(const struct rankmap *map, int *rank)
{
    struct block block = {map->node_of_rank[*rank], 0, run_length(map, *rank)};

    while (*rank < map->size && map->node_of_rank[*rank] == block.first_node + block.nodes &&
           run_length(map, *rank) == block.each) {
        block.nodes++;
        *rank += block.each;
    }
    return block;
}

json_t *rankmap_to_json(const struct rankmap *map)
{
    json_t *blocks = json_array();

    for (int rank = 0; rank < map->size;) {
        struct block block = next_block(map, &rank);

        json_array_append_new(blocks,
                              json_pack("[iii]", block.first_node, block.nodes, block.each));
    }
    return blocks;
}

static struct block block_at(const json_t *blocks, size_t index)
{
    const json_t *block = json_array_get(blocks, index);

    return (struct block){wire_int_at(block, 0), wire_int_at(block, 1), wire_int_at(block, 2)};
}

struct rankmap *rankmap_from_json(const json_t *blocks, struct error *error)
{
    long long size = 0;
    long long nodes = 0;
    int rank = 0;

    for (size_t i = 0; i < json_array_size(blocks) && size <= RANKMAP_MAX_RANKS; i++) {
        struct block block = block_at(blocks, i);

        if (block.first_node < 0 || block.first_node > nodes || block.nodes < 1 || block.each < 1) {
            size = 0;
            break;
        }
        size += (long long)block.nodes * block.each;
        if (block.nodes > nodes - block.first_node)
            nodes = (long long)block.first_node + block.nodes;
    }
    if (size < 1 || size > RANKMAP_MAX_RANKS) {
        error_set(error, "the map of ranks to nodes is malformed");
        return NULL;
    }
    int *node_of_rank = xcalloc((size_t)size, sizeof(int));
    for (size_t i = 0; i < json_array_size(blocks); i++) {
        struct block block = block_at(blocks, i);

        for (int k = 0; k < block.nodes * block.each; k++)
            node_of_rank[rank++] = block.first_node + k / block.each;
    }
    struct rankmap *map = rankmap_create(node_of_rank, rank);
    for (int node = 0; node < map->node_count; node++) {
        if (map->node_start[node + 1] - map->node_start[node] > RANKMAP_MAX_PER_NODE) {
            error_set(error, "the map puts more than %d ranks on a node", RANKMAP_MAX_PER_NODE);
            rankmap_destroy(map);
            return NULL;
        }
    }
    return map;
}

static bool repeats_every(const struct rankmap *map, int period)
{
    for (int rank = period; rank < map->size; rank++)
        if (map->node_of_rank[rank] != map->node_of_rank[rank - period])
            return false;
    return true;
}

char *rankmap_to_pmi(const struct rankmap *map)
{
    struct buffer out = {0};

    buffer_printf(&out, "(vector");
    for (int rank = 0, blocks = 0; rank < map->size; blocks++) {
        if (blocks == 1 && repeats_every(map, rank))
            break;
        struct block block = next_block(map, &rank);
        buffer_printf(&out, ",(%d,%d,%d)", block.first_node, block.nodes, block.each);
    }
    buffer_printf(&out, ")");
    return buffer_take(&out);
}
