/* One stream of a job, kept until the job has ended: in memory, or when it is large, in a nameless
 * file under TMPDIR. */
#pragma once

#include <ev.h>
#include <stdint.h>

#include "base/buffer.h"

struct spool;

/* Fails with errno. The folder's name must outlive the spool. */
struct spool *spool_create(struct ev_loop *loop, const char *folder);
void spool_destroy(struct spool *spool);

/* The pipe that the job writes to. It stays the spool's. */
int spool_inlet(const struct spool *spool);

/* Takes in what has been written so far, and closes the pipe. Fails if anything has been lost. */
int spool_seal(struct spool *spool, struct error *error);

/* The bytes that have not been read. */
int64_t spool_size(const struct spool *spool);

/* Moves up to `most` of them to the buffer, and none if the file fails. */
void spool_read(struct spool *spool, size_t most, struct buffer *piece);
