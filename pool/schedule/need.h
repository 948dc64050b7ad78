/* A demand, read once, and what it comes to on a given node. Needs are shared and never change. */
#pragma once

#include "alloc/demand.h"
#include "pool/schedule/node.h"

enum {
    NEED_MAX_ROOM = 4096 /* ranks on a node */
};

struct need {
    /* Its counts are complete: it has `cores` and `least_nodes`, and `ranks_per_node` unless it has
     * `ranks`. Without `most_nodes` it takes as few nodes as hold the ranks. */
    struct demand demand;
    struct wish *wish; /* NULL for none */
    int threads;       /* how many of a core's hardware threads count as cores */
    int references;
    bool mirrors; /* a step with as many ranks on each node as its job */
};

/* `job` is NULL except for a step. Wishes that cannot be read are left to the launch to refuse. */
struct need *need_create(const struct demand *demand, const struct lease *job);
struct need *need_share(struct need *need);
void need_drop(struct need *need);

/* As strcmp(). */
int need_compare(const struct need *a, const struct need *b);

/* The fewest that it can have. */
int64_t need_count_ranks(const struct need *need);

bool need_excludes(const struct need *need, const char *node);
bool need_wants_devices(const struct need *need);

/* The memory limit of so many ranks on a node, or 0. */
int64_t need_memory(const struct need *need, int ranks);

/* The units of a resource that will do. */
struct units need_units(const struct need *need, const struct kind *kind, enum resource resource);

/* How much of each resource so many ranks take, and how much of it a stock has for them. */
void need_wanted(const struct need *need, const struct node *node, int ranks,
                 int64_t wanted[RESOURCES]);
void need_found(const struct need *need, const struct node *node, const struct stock *stock,
                int64_t found[RESOURCES]);

/* How many ranks the node can take in this view, if it is usable. */
int need_room(const struct need *need, const struct node *node, const struct view *view);

/* Fills in the stock of so many ranks, but for the choice of units. */
void need_fill(const struct need *need, const struct node *node, int ranks, struct stock *stock);
