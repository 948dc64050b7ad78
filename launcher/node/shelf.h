/* The POOL_STORE frames that a node daemon keeps, by their keys. A zeroed struct is empty. */
#pragma once

#include "base/frame.h"

struct shelf {
    void *tree;
};

/* Keeps a reference of its own, in place of any frame with the same key. */
void shelf_put(struct shelf *shelf, struct frame *frame);

/* These go by the "key" of a body. The frame belongs to the shelf, and is NULL if there is none. */
struct frame *shelf_find(const struct shelf *shelf, const json_t *body);
void shelf_remove(struct shelf *shelf, const json_t *body);

void shelf_release(struct shelf *shelf);
