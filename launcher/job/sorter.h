/* Keeps output in a nameless file under TMPDIR, and gives it back rank by rank. */
#pragma once

#include <stdbool.h>

#include "base/frame.h"

struct sorter;

struct sorter *sorter_create(struct error *error);
void sorter_destroy(struct sorter *sorter);

/* Takes a frame of output, up to the first sorter_take(). */
int sorter_put(struct sorter *sorter, struct frame *frame, struct error *error);

/* The sorter may be NULL. */
bool sorter_is_empty(const struct sorter *sorter);

/* The next frame, for the caller. The sorter must not be empty. */
struct frame *sorter_take(struct sorter *sorter, struct error *error);
