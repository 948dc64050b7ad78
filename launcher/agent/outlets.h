/* Where the output of this node's ranks goes: up the tree, or into files on the node. */
#pragma once

#include "launcher/agent/node.h"
#include "launcher/tree/mux.h"

struct outlets;

struct outlets *outlets_create(const struct node *node, struct mux *upward);
void outlets_destroy(struct outlets *outlets);

/* The way out for a rank's stdout or stderr. It belongs to the outlets. `size` is the job's. */
struct mux *outlets_find(struct outlets *outlets, int task, int fd, int size, struct error *error);

/* Closes the files, and fails the job if that shows a write error. */
void outlets_close(struct outlets *outlets);
