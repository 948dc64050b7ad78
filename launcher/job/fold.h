/* Prints a line that many ranks write once, behind their numbers: `0-2,5: text`.
 * Each rank's lines keep their order. A line waits until all ranks have written it, or none has for
 * a second.
 */
#pragma once

#include <ev.h>

#include "base/frame.h"

struct fold;

typedef void fold_emit_fn(void *context, int fd, const char *text, size_t size);

struct fold *fold_create(struct ev_loop *loop, int ranks, fold_emit_fn *emit, void *context);
void fold_destroy(struct fold *fold);

/* Takes MESSAGE_OUTPUT and MESSAGE_OUTPUT_PART. */
void fold_receive(struct fold *fold, struct frame *frame);

/* Emits all that waits. The fold may be NULL. */
void fold_flush(struct fold *fold);
