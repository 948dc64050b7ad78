/* One agent's place in the tree: which nodes it reaches through whom, and where frames go.
 * It knows no descriptors and no clock, so a simulation can run it as it is.
 *
 * An agent is handed the targets below it, calls a few of them, and hands each a share of the
 * rest. A target that it cannot reach goes back up, for each ancestor to try in turn.
 */
#pragma once

#include <hwloc.h>
#include <stdbool.h>

#include "base/frame.h"

/* A second level costs a second login, so the first agent calls all of a smaller job's hosts.
 * The setup's "fanout", unless it is 0, replaces both numbers. */
enum {
    TREE_FANOUT = 16,
    TREE_FLAT = 64
};

struct tree;
struct branch;

/* Frames are lent. */
struct tree_owner {
    void *context;

    /* Starts to call a target, and returns the owner's handle for the link. The outcome comes
     * later, through tree_branch_opened() or tree_branch_failed(). */
    void *(*open)(void *context, struct branch *branch, const json_t *target);
    void (*send_down)(void *context, void *link, struct frame *frame);
    void (*send_up)(void *context, struct frame *frame);

    /* A frame for this agent. `from` is NULL unless it came from a child. */
    void (*deliver)(void *context, struct branch *from, struct frame *frame);
};

/* `setup` is the body of this agent's MESSAGE_SETUP, of which it keeps a reference. */
struct tree *tree_create(json_t *setup, struct tree_owner owner);
void tree_destroy(struct tree *tree);

int tree_node(const struct tree *tree);

/* Calls the first target and leaves the others to it, where the list begins with the job's first
 * host: that may be the only one that can log in to them. Otherwise it spreads them. */
void tree_reach(struct tree *tree, const json_t *targets);

void tree_branch_opened(struct branch *branch);
void tree_branch_failed(struct branch *branch, const char *why);

/* Finds other ways to the targets that were waiting behind a slow one. */
void tree_branch_late(struct branch *branch);

/* Reports an open branch and all behind it as lost. With a NULL `why` it has merely finished. */
void tree_branch_closed(struct branch *branch, const char *why);

int tree_branch_node(const struct branch *branch);
bool tree_branch_is_open(const struct branch *branch);

/* Sends a frame of this agent's on its way, or one from a link: NULL is the parent's. */
void tree_send(struct tree *tree, struct frame *frame);
void tree_receive(struct tree *tree, struct branch *from, struct frame *frame);

/* Makes and sends a frame. Takes the reference to the body. */
void tree_say(struct tree *tree, int type, int to, json_t *body, const void *data, size_t size);

/* For a frame to a neighbour. NULL is the parent. */
void tree_send_to(struct tree *tree, struct branch *to, struct frame *frame);

/* The branches stay, in order, for as long as the tree. NULL past the last. */
struct branch *tree_branch(const struct tree *tree, size_t index);

/* The nodes that have answered through a branch. */
hwloc_const_bitmap_t tree_branch_nodes(const struct branch *branch);
