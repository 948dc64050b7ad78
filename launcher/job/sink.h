/* Writes to a descriptor that may block, such as the caller's stdout, from a thread of its own.
 * Making it non-blocking instead would change it for every process that shares it.
 */
#pragma once

#include <ev.h>

#include "base/buffer.h"

struct sink;

/* `progressed` runs on the loop after bytes have been written, or writing has failed. */
struct sink *sink_create(struct ev_loop *loop, int fd, void (*progressed)(void *context),
                         void *context);

/* What has not been written yet is dropped. The descriptor stays open. */
void sink_destroy(struct sink *sink);

/* Append to the buffer between these two calls. */
struct buffer *sink_begin(struct sink *sink);
void sink_end(struct sink *sink);

/* Bytes that are not written yet. After a failure there are none. */
size_t sink_backlog(struct sink *sink);

/* The errno of the write that failed, or 0. */
int sink_failure(struct sink *sink);
