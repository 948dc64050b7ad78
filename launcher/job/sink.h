/* Writes to a descriptor that may block, such as the caller's stdout, from a thread of its own.
 * Making it non-blocking instead would change it for every process that shares it.
 */
#pragma once

#include <ev.h>

#include <stddef.h>

struct sink;

/* `progressed` runs on the loop after bytes have been written, or writing has failed. */
struct sink *sink_create(struct ev_loop *loop, int fd, void (*progressed)(void *context),
                         void *context);

/* What has not been written yet is dropped. The descriptor stays open. */
void sink_destroy(struct sink *sink);

/* Writes at once what needs no waiting, and keeps a copy of the rest. */
void sink_write(struct sink *sink, const char *data, size_t size);

/* Bytes that are not written yet. After a failure there are none. */
size_t sink_backlog(struct sink *sink);

/* The errno of the write that failed, or 0. */
int sink_failure(struct sink *sink);
