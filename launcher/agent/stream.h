/* One rank's stdout or stderr, read in whole lines whenever the way out has room. */
#pragma once

#include <ev.h>

#include "launcher/tree/mux.h"

struct stream;

struct stream_setting {
    struct ev_loop *loop;
    struct mux *mux;
    int task; /* the rank's number in labels */
    int fd;   /* which of its streams this is */
    bool whole_lines;
    void (*ended)(void *context);
    void *context;
};

/* Takes the descriptor, a pipe or a terminal's master. */
struct stream *stream_create(const struct stream_setting *setting, int source);
void stream_destroy(struct stream *stream);

/* Passes on now what is waiting, an unfinished line too, if there is room. */
void stream_flush(struct stream *stream);

/* Ends the stream after what has been written so far, whoever still holds it open. */
void stream_cut(struct stream *stream);

/* When it was last written to: now while it waits for room, and 0 for a NULL stream. */
ev_tstamp stream_last_output(const struct stream *stream);
