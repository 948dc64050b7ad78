#include "alloc/layout.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/rankmap.h"

static int least(long long a, long long b)
{
    return (int)(a < b ? a : b);
}

static int most_on(const struct shape *shape, const struct host *node)
{
    int most = node->capacity ? node->capacity : RANKMAP_MAX_PER_NODE;

    if (shape->keeps_to_slots && node->slots)
        most = least(most, node->slots);
    return shape->ranks_per_node ? least(most, shape->ranks_per_node) : most;
}

static int check_room(const struct shape *shape, const struct host *nodes, size_t count,
                      long long ranks, const char *owner, struct error *error)
{
    long long room = 0;

    if (ranks > RANKMAP_MAX_RANKS)
        return error_set(error, "%lld ranks are more than the limit of %d", ranks,
                         RANKMAP_MAX_RANKS);
    if (shape->ranks_per_node && ranks > (long long)count * shape->ranks_per_node)
        return error_set(
            error, "%lld ranks were asked for, but %zu nodes x %d ranks per node = %lld", ranks,
            count, shape->ranks_per_node, (long long)count * shape->ranks_per_node);
    for (size_t i = 0; i < count; i++)
        room += most_on(shape, &nodes[i]);
    if (ranks > room)
        return error_set(error,
                         "%lld ranks were asked for, but %s has room for %lld on %zu node%s: "
                         "%lld too few",
                         ranks, owner, room, count, count == 1 ? "" : "s", ranks - room);
    return 0;
}

bool layout_follows_list(const struct shape *shape)
{
    return shape->distribution == LAYOUT_ARBITRARY || shape->fill == LAYOUT_LAPS;
}

/* How many of the first `count` hosts are sure to have slots for all the ranks. */
static int count_filled(const struct shape *shape, const struct hosts *hosts, int count)
{
    int filled = 0;

    for (long long slots = 0; filled < count && slots < shape->ranks; filled++) {
        struct host host = hosts_at(hosts, (size_t)filled);

        slots += least(most_on(shape, &host), shape->ranks_per_node ? shape->ranks_per_node
                                              : host.slots          ? host.slots
                                                                    : 1);
    }
    return filled;
}

int layout_count_nodes(const struct shape *shape, const struct hosts *hosts, const char *owner,
                       struct error *error)
{
    int listed = (int)hosts_count(hosts);
    int count = shape->most_nodes ? least(shape->most_nodes, listed) : listed;
    int result = 0;

    if (shape->least_nodes > listed)
        return error_set(error, "%d nodes were asked for, but %s has %d", shape->least_nodes, owner,
                         listed);
    if (shape->ranks && shape->least_nodes > shape->ranks)
        return error_set(error, "%d ranks cannot use %d nodes", shape->ranks, shape->least_nodes);
    if (shape->ranks && shape->ranks_per_node && !shape->most_nodes)
        count = least(count, (shape->ranks + shape->ranks_per_node - 1) / shape->ranks_per_node);
    if (shape->ranks)
        count = least(count, shape->ranks);
    if (shape->ranks && shape->fill == LAYOUT_SLOTS && !shape->most_nodes)
        count = count_filled(shape, hosts, count);

    struct host *nodes = xcalloc((size_t)count, sizeof *nodes);
    for (int i = 0; i < count; i++)
        nodes[i] = hosts_at(hosts, (size_t)i);
    result = check_room(shape, nodes, (size_t)count,
                        shape->ranks ? shape->ranks : (long long)count * shape->ranks_per_node,
                        owner, error);
    free(nodes);
    return result < 0 ? -1 : count;
}

/* Goes round the nodes, giving each `step` ranks at a time until it has reached its limit. Every
 * node gets one rank before any goes without. `order`, unless NULL, records each rank's node. */
static void deal(int ranks, int step, const int *limits, size_t count, int *given, int *order)
{
    size_t *open = xcalloc(count, sizeof *open);
    size_t open_count = count;
    int empty = 0;

    for (size_t i = 0; i < count; i++) {
        open[i] = i;
        empty += given[i] == 0;
    }
    while (ranks > 0 && open_count > 0) {
        size_t still_open = 0;

        for (size_t i = 0; i < open_count; i++) {
            size_t node = open[i];

            empty -= given[node] == 0;
            for (int left = least(least(step, limits[node] - given[node]), ranks - empty); left > 0;
                 left--) {
                given[node]++;
                ranks--;
                if (order)
                    *order++ = (int)node;
            }
            if (given[node] < limits[node])
                open[still_open++] = node;
        }
        open_count = still_open;
    }
    free(open);
}

/* Slots fill first, and what is left is spread evenly. The caller frees the result. */
static int *count_per_node(const struct shape *shape, const struct host *nodes, size_t count,
                           int ranks, int step)
{
    int *given = xcalloc(count, sizeof(int));
    int *limits = xcalloc(count, sizeof(int));
    long long slots = 0;

    for (size_t i = 0; i < count; i++) {
        limits[i] = least(most_on(shape, &nodes[i]),
                          shape->ranks_per_node ? shape->ranks_per_node : nodes[i].slots);
        slots += limits[i];
    }
    if (shape->fill == LAYOUT_SLOTS) {
        for (size_t i = 0; i < count; i++)
            ranks -= given[i] = least(limits[i], ranks);
    }
    /* Planes that are cut at the slots and continued later would not be planes. */
    if (shape->fill != LAYOUT_SLOTS && (ranks <= slots || step == 1)) {
        deal(least(ranks, slots), step, limits, count, given, NULL);
        ranks -= least(ranks, slots);
    }
    for (size_t i = 0; i < count; i++)
        limits[i] = most_on(shape, &nodes[i]);
    deal(ranks, step, limits, count, given, NULL);
    free(limits);
    return given;
}

static long long default_ranks(const struct shape *shape, const struct host *nodes, size_t count)
{
    long long ranks = 0;

    for (size_t i = 0; i < count; i++)
        ranks += shape->ranks_per_node ? shape->ranks_per_node
                 : shape->most_nodes   ? 1
                                       : nodes[i].slots;
    return ranks;
}

int *layout_deal(const struct shape *shape, const struct host *nodes, size_t count,
                 const char *owner, int *size, struct error *error)
{
    long long ranks = shape->ranks ? shape->ranks : default_ranks(shape, nodes, count);
    int step = shape->distribution == LAYOUT_PLANE ? shape->plane : 1;

    if (check_room(shape, nodes, count, ranks, owner, error) < 0)
        return NULL;
    *size = (int)ranks;
    count = (size_t)least((long long)count, ranks);

    int *counts = count_per_node(shape, nodes, count, *size, step);
    while (counts[count - 1] == 0)
        count--;
    int *given = xcalloc(count, sizeof(int));
    int *node_of_rank = xcalloc((size_t)ranks, sizeof(int));
    deal(*size, shape->distribution == LAYOUT_BLOCK ? *size : step, counts, count, given,
         node_of_rank);
    free(given);
    free(counts);
    return node_of_rank;
}

static int check_capacities(const struct shape *shape, const struct hosts *hosts,
                            const int *node_of_rank, int size, struct error *error)
{
    int *given = xcalloc(hosts_count(hosts), sizeof(int));
    int result = 0;

    for (int rank = 0; rank < size; rank++)
        given[node_of_rank[rank]]++;
    for (size_t i = 0; result == 0 && i < hosts_count(hosts); i++) {
        struct host host = hosts_at(hosts, i);
        int room = most_on(&(struct shape){.keeps_to_slots = shape->keeps_to_slots}, &host);

        if (given[i] > room)
            result = error_set(error, "the list puts %d ranks on %s, which has room for %d",
                               given[i], host.name, room);
    }
    free(given);
    return result;
}

int *layout_follow(const struct shape *shape, const struct hosts *hosts, int *size,
                   const char ***slots, struct error *error)
{
    size_t count;
    const struct host_mention *mentions = hosts_mentions(hosts, &count);
    bool laps = shape->fill == LAYOUT_LAPS;
    int each = laps ? shape->ranks_per_node : 0;
    long long listed = 0;

    for (size_t i = 0; i < count; i++)
        listed += each ? each : mentions[i].ranks;
    if (count == 0 || (shape->ranks > listed && !laps) ||
        (!shape->ranks && listed > RANKMAP_MAX_RANKS)) {
        error_set(error, "an arbitrary distribution of %d ranks cannot follow a list of %lld",
                  shape->ranks ? shape->ranks : RANKMAP_MAX_RANKS, listed);
        return NULL;
    }
    *size = shape->ranks ? shape->ranks : (int)listed;
    *slots = xcalloc((size_t)*size, sizeof **slots);
    int *node_of_rank = xcalloc((size_t)*size, sizeof(int));
    for (int rank = 0, at = 0; rank < *size; at = (at + 1) % (int)count) {
        for (int i = 0; i < (each ? each : mentions[at].ranks) && rank < *size; i++, rank++) {
            node_of_rank[rank] = (int)mentions[at].host;
            (*slots)[rank] = mentions[at].slot;
        }
    }
    if (check_capacities(shape, hosts, node_of_rank, *size, error) < 0) {
        free(node_of_rank);
        free(*slots);
        *slots = NULL;
        return NULL;
    }
    return node_of_rank;
}
