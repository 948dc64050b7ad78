/* Frames in both directions over descriptors, without ever blocking the event loop.
 * SIGPIPE must be blocked.
 */
#pragma once

#include <ev.h>
#include <stdbool.h>

#include "base/frame.h"

/* The `why` when the other end has closed it. */
#define CHANNEL_CLOSED "the link closed"

struct channel;

/* Either callback may destroy the channel. Neither is called from inside channel_send(). */
struct channel_owner {
    void (*receive)(void *context, struct frame *frame); /* the frame is lent */
    void (*closed)(void *context, const char *why);      /* nothing is received afterwards */
    void *context;
};

/* Takes both descriptors, which may be the same one, and any seal (base/seal.h) of theirs. */
struct channel *channel_create(struct ev_loop *loop, int in, int out, struct channel_owner owner);
void channel_destroy(struct channel *channel);

/* Closes the link at a frame that is past the budget: see struct frame_reader. */
void channel_limit(struct channel *channel, size_t *budget);

/* Keeps a reference of its own for as long as it needs one. */
void channel_send(struct channel *channel, struct frame *frame);

bool channel_is_flushed(const struct channel *channel);

/* Whether any byte has arrived since this was last asked. */
bool channel_was_heard(struct channel *channel);
