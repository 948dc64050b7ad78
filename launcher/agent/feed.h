/* The launcher's stdin, on its way to this node's ranks.
 *
 * It passes through a temporary file, so that a rank that does not read holds up no other.
 */
#pragma once

#include "launcher/agent/node.h"

struct feed;

/* For so many of the ranks here. */
struct feed *feed_create(const struct node *node, int readers);
void feed_destroy(struct feed *feed);

/* Returns a rank's stdin. It stays the feed's. */
int feed_open(struct feed *feed, int rank, struct error *error);

/* The same for a rank that has a terminal. It keeps a copy of the master's descriptor. */
void feed_open_terminal(struct feed *feed, int rank, int master);

/* The rank has ended. The launcher learns how much it has really read. */
void feed_close(struct feed *feed, int rank);

/* Takes MESSAGE_INPUT and MESSAGE_RESIZE. */
void feed_receive(struct feed *feed, struct frame *input);
