/* Lets many sources of output share one way out, in turn.
 *
 * A source sends only when it is served, and none is served while a whole window of bytes is under
 * way, so a slow reader holds back the ranks and nothing piles up between. A source that sends
 * part of a line keeps the floor until it has sent the rest.
 */
#pragma once

#include <stdbool.h>

#include "base/frame.h"

enum {
    MUX_WINDOW = 1 << 20
};

struct mux;

/* Belongs to the source, which sets the first two members. */
struct mux_source {
    void (*serve)(void *context); /* may call mux_send() once, and ask for another turn */
    void *context;
    bool waiting;
};

/* The frame is lent to `send`. */
struct mux *mux_create(void (*send)(void *context, struct frame *frame), void *context);
void mux_destroy(struct mux *mux);

/* Asks for a turn, which may come before this returns. */
void mux_ask(struct mux *mux, struct mux_source *source);
void mux_send(struct mux *mux, struct mux_source *source, struct frame *output);

/* The source is no longer served, and gives up the floor. */
void mux_leave(struct mux *mux, struct mux_source *source);

/* Nobody reads any more: no source is served again. */
void mux_halt(struct mux *mux);

/* Frames of this many bytes have been dealt with. */
void mux_credit(struct mux *mux, size_t bytes);

/* For the receiving end: counts a frame as dealt with, and returns a MESSAGE_CREDIT for the
 * caller to send and release, or NULL while too little is owed. */
struct frame *mux_repay(size_t *owed, size_t bytes);
