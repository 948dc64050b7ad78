#include "launcher/agent/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "launcher/protocol.h"

#define PATIENCE_SECONDS 0.2

enum {
    PIPE_SIZE = 64 << 10,
    BUSY_PIPE_SIZE = 256 << 10,
    MAX_HELD = 16 << 10,     /* of an unfinished line; more is sent, and takes the floor */
    MAX_LINE = 256 << 20,    /* others get the floor after this much without a newline */
    MAX_AFTER_CUT = 1 << 20, /* more than a pipe or terminal holds */
};

struct stream {
    struct stream_setting at;
    struct mux_source source;
    ev_io readable; /* its descriptor is -1 once the stream has ended */
    ev_timer patience;
    struct buffer held;
    size_t line_sent; /* bytes of an unfinished line that have gone ahead */
    bool mid_line;    /* whether what was sent last had no newline at its end */
    bool overdue;
    bool busy;
    bool cut;
    size_t since_cut;
    ev_tstamp last_output;
};

static void pass_on(struct stream *stream, int type, const char *data, size_t size, bool last)
{
    struct frame *frame = frame_create(
        type, NO_NODE, TO_NEIGHBOUR,
        json_pack("{si si sb}", "task", stream->at.task, "fd", stream->at.fd, "last", last), data,
        size);

    stream->line_sent = type == MESSAGE_OUTPUT_PART ? stream->line_sent + size : 0;
    stream->mid_line = size > 0 ? data[size - 1] != '\n' : stream->mid_line;
    stream->overdue = false;
    ev_timer_stop(stream->at.loop, &stream->patience);
    mux_send(stream->at.mux, &stream->source, frame);
    frame_unref(frame);
}

static void close_source(struct stream *stream)
{
    ev_io_stop(stream->at.loop, &stream->readable);
    ev_timer_stop(stream->at.loop, &stream->patience);
    close(stream->readable.fd);
    ev_io_set(&stream->readable, -1, 0);
    buffer_release(&stream->held);
}

/* Passes on what is ready of the text, and holds the rest. */
static void take(struct stream *stream, const char *text, size_t size)
{
    const char *newline = memrchr(text, '\n', size);
    size_t ready = size;
    int type = MESSAGE_OUTPUT;

    if (stream->at.whole_lines && stream->line_sent <= MAX_LINE) {
        if (newline)
            ready = (size_t)(newline + 1 - text);
        else if (size > MAX_HELD)
            type = MESSAGE_OUTPUT_PART;
        else if (!stream->overdue)
            ready = 0;
    }
    if (ready > 0 || stream->overdue)
        pass_on(stream, type, text, ready, false);
    buffer_release(&stream->held);
    buffer_append(&stream->held, text + ready, size - ready);
    if ((stream->held.size > 0 || stream->line_sent > 0) && !ev_is_active(&stream->patience)) {
        ev_timer_set(&stream->patience, PATIENCE_SECONDS, 0);
        ev_timer_start(stream->at.loop, &stream->patience);
    }
}

static void serve(void *context)
{
    static char text[2 * BUSY_PIPE_SIZE]; /* what is held never exceeds one read */
    struct stream *stream = context;
    size_t held = stream->held.size;

    if (held > 0)
        memcpy(text, stream->held.data, held);
    ssize_t got = stream->since_cut > MAX_AFTER_CUT
                      ? 0
                      : read(stream->readable.fd, text + held, BUSY_PIPE_SIZE);
    if (got == 0 || (got < 0 && (errno != EAGAIN || stream->cut))) {
        if (held > 0 || stream->mid_line)
            pass_on(stream, MESSAGE_OUTPUT, text, held, true);
        close_source(stream);
        stream->at.ended(stream->at.context);
        return;
    }
    if (got >= PIPE_SIZE && !stream->busy) {
        stream->busy = true;
        fcntl(stream->readable.fd, F_SETPIPE_SZ, BUSY_PIPE_SIZE);
    }
    if (got > 0)
        stream->last_output = ev_now(stream->at.loop);
    take(stream, text, held + (got > 0 ? (size_t)got : 0));
    if (stream->cut) {
        stream->since_cut += (size_t)got;
        mux_ask(stream->at.mux, &stream->source);
    } else {
        ev_io_start(stream->at.loop, &stream->readable);
    }
}

static void stream_poll(struct stream *stream)
{
    if (!stream || stream->readable.fd < 0)
        return;
    mux_ask(stream->at.mux, &stream->source);
    if (stream->source.waiting)
        ev_io_stop(stream->at.loop, &stream->readable);
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    stream_poll(watcher->data);
}

static void on_patience(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct stream *stream = watcher->data;

    stream->overdue = true;
    stream_poll(stream);
}

void stream_flush(struct stream *stream)
{
    stream_poll(stream);
    if (stream && stream->held.size > 0) {
        stream->overdue = true;
        stream_poll(stream);
    }
}

void stream_cut(struct stream *stream)
{
    if (stream)
        stream->cut = true;
    stream_poll(stream);
}

struct stream *stream_create(const struct stream_setting *setting, int source)
{
    struct stream *stream = xmalloc(sizeof *stream);

    *stream = (struct stream){*setting, {serve, stream}, .last_output = ev_now(setting->loop)};
    fcntl(source, F_SETFL, O_NONBLOCK);
    ev_io_init(&stream->readable, on_readable, source, EV_READ);
    ev_init(&stream->patience, on_patience);
    stream->readable.data = stream->patience.data = stream;
    ev_io_start(setting->loop, &stream->readable);
    return stream;
}

void stream_destroy(struct stream *stream)
{
    if (stream && stream->readable.fd >= 0)
        close_source(stream);
    free(stream);
}

ev_tstamp stream_last_output(const struct stream *stream)
{
    return !stream ? 0 : stream->source.waiting ? ev_now(stream->at.loop) : stream->last_output;
}
