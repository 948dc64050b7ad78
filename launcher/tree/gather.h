/* Collectives over the tree. Each agent joins what its subtree contributes and passes it up; the
 * lowest agent above all members sends the whole back down. Like the tree, it knows no
 * descriptors and no clock.
 */
#pragma once

#include "launcher/tree/tree.h"
#include "pmix-server/exchange.h"

struct gather;

/* Adds the nodes that have a living member to the set. Returns whether some members belong to
 * another job: then the launcher completes the operation. */
typedef bool gather_locate_fn(void *context, json_t *members, hwloc_bitmap_t nodes);

struct gather *gather_create(struct tree *tree, gather_locate_fn *locate, void *context);
void gather_destroy(struct gather *gather);

/* This node's part, as pmix-server/exchange.h describes it. */
void gather_contribute(struct gather *gather, const char *purpose, json_t *members,
                       const char *data, size_t size, struct completion completion);

/* Takes MESSAGE_GATHER from a child, and MESSAGE_GATHERED from the parent. */
void gather_receive(struct gather *gather, struct branch *from, struct frame *frame);

/* Call it when a rank has died: operations may have been waiting only for that one's node. */
void gather_review(struct gather *gather);

/* The body of a successful MESSAGE_GATHERED: a new reference. */
json_t *gather_result_body(const char *key);
