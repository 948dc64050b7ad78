/* The job's worlds, the first and any spawned ones, from their start to their last rank. */
#pragma once

#include "launcher/job/state.h"

/* A world to start. The members are lent. */
struct world_order {
    const struct part *parts; /* each with its number of ranks */
    size_t part_count;
    const int *node_of_rank; /* addresses */
    int size;
    const char *const *slots; /* from a rank file, or NULL */
    json_t *parent;           /* as in pmix-server/world.h, or NULL */
    json_t *preput;

    /* Called once it runs on every node, unless it is NULL. A failure ends the job. */
    void (*started)(void *context, const char *name);
    void *context;
};

struct worlds *worlds_create(struct job *job);
void worlds_destroy(struct worlds *worlds);

void worlds_start(struct worlds *worlds, const struct world_order *order);

/* Tells nodes that have just joined about the worlds so far. */
void worlds_introduce(const struct worlds *worlds);

/* Takes MESSAGE_ADMITTED, _BUSY, _STARTED, _CONTACT, _SKIPPED, _LATE, _FAILED and _FINISHED. */
void worlds_receive(struct worlds *worlds, struct frame *frame);

/* Stops waiting for the ranks of nodes that are down. */
void worlds_forget_down_nodes(struct worlds *worlds);

bool worlds_have_started(const struct worlds *worlds);
bool worlds_are_finished(const struct worlds *worlds);
bool worlds_have_used(const struct worlds *worlds, int address);

/* The size of one of this job's worlds, or 0. */
int worlds_size_of(const struct worlds *worlds, const char *name);

/* The part that a rank runs, as JSON that belongs to the worlds, or NULL. */
const json_t *worlds_part_of(const struct worlds *worlds, const char *name, int rank);

/* Where ranks still run. The caller frees the result. */
char *worlds_busy_hosts(const struct worlds *worlds);

/* Says, once, what could be said only at the end. */
void worlds_report(struct worlds *worlds);
