#include "base/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/queue.h"
#include "base/seal.h"

struct channel {
    struct ev_loop *loop;
    struct channel_owner owner;
    ev_io readable;
    ev_io writable;
    struct seal *seal; /* or NULL */
    struct frame_reader reader;
    struct queue unsent;
    size_t first_sent; /* bytes of the first unsent frame that have gone */
    bool heard;
    bool *destroyed; /* set while a callback runs */
};

static void discard_unsent(struct channel *channel)
{
    while (channel->unsent.count > 0)
        frame_unref(queue_pop(&channel->unsent));
    channel->first_sent = 0;
}

/* Returns false when the descriptor is full. A write error shows as a close on the reading side. */
static bool write_some(struct channel *channel)
{
    struct iovec pieces[64];
    size_t most = channel->seal ? 1 : LENGTH(pieces);
    size_t count = 0;

    do {
        struct frame *frame = queue_at(&channel->unsent, count);
        size_t skip = count ? 0 : channel->first_sent;

        pieces[count] = (struct iovec){(char *)frame_bytes(frame) + skip, frame_size(frame) - skip};
    } while (++count < most && count < channel->unsent.count);
    ssize_t written = channel->seal ? seal_write(channel->seal, channel->writable.fd,
                                                 pieces->iov_base, pieces->iov_len)
                                    : writev(channel->writable.fd, pieces, (int)count);
    if (written < 0) {
        if (errno != EAGAIN && errno != EINTR)
            discard_unsent(channel);
        return false;
    }
    channel->first_sent += (size_t)written;
    for (struct frame *first;
         (first = queue_at(&channel->unsent, 0)) && channel->first_sent >= frame_size(first);) {
        channel->first_sent -= frame_size(first);
        frame_unref(queue_pop(&channel->unsent));
    }
    return channel->seal || channel->first_sent == 0;
}

static void flush(struct channel *channel)
{
    while (channel->unsent.count > 0 && write_some(channel))
        continue;
    if (channel->unsent.count > 0)
        ev_io_start(channel->loop, &channel->writable);
    else
        ev_io_stop(channel->loop, &channel->writable);
}

static void on_writable(struct ev_loop *loop, ev_io *watcher, int events)
{
    flush(watcher->data);
}

static void report_closed(struct channel *channel, const char *why)
{
    ev_io_stop(channel->loop, &channel->readable);
    channel->owner.closed(channel->owner.context, why);
}

/* Returns false when the channel is closed or gone. */
static bool advance(struct channel *channel, size_t size)
{
    struct frame *frame;
    struct error error;
    bool destroyed = false;

    if (frame_reader_advance(&channel->reader, size, &frame, &error) < 0) {
        report_closed(channel, error.text);
        return false;
    }
    if (frame) {
        channel->destroyed = &destroyed;
        channel->owner.receive(channel->owner.context, frame);
        frame_unref(frame);
        if (!destroyed)
            channel->destroyed = NULL;
    }
    return !destroyed;
}

static bool check_read(struct channel *channel, ssize_t got)
{
    if (got > 0)
        channel->heard = true;
    else if (got == 0 || errno == ECONNRESET)
        report_closed(channel, CHANNEL_CLOSED);
    else if (errno != EAGAIN && errno != EINTR)
        report_closed(channel,
                      errno == EBADMSG ? "a message was changed on its way" : strerror(errno));
    return got > 0;
}

static void on_sealed(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct channel *channel = watcher->data;
    ssize_t got;

    do {
        size_t wanted;
        char *space = frame_reader_space(&channel->reader, &wanted);

        got = seal_read(channel->seal, watcher->fd, space, wanted);
    } while (check_read(channel, got) && advance(channel, (size_t)got) &&
             seal_has_more(channel->seal));
}

/* A large frame is read straight into place, and small ones behind it come with the same call. */
static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct channel *channel = watcher->data;
    char extra[8192];
    size_t wanted;
    char *space = frame_reader_space(&channel->reader, &wanted);
    ssize_t got = readv(watcher->fd, (struct iovec[]){{space, wanted}, {extra, sizeof extra}}, 2);

    if (!check_read(channel, got))
        return;
    size_t left = (size_t)got;
    size_t piece = left < wanted ? left : wanted;
    for (const char *next = extra; advance(channel, piece) && (left -= piece) > 0; next += piece) {
        space = frame_reader_space(&channel->reader, &wanted);
        piece = left < wanted ? left : wanted;
        memcpy(space, next, piece);
    }
}

struct channel *channel_create(struct ev_loop *loop, int in, int out, struct channel_owner owner)
{
    struct channel *channel = xcalloc(1, sizeof *channel);

    channel->loop = loop;
    channel->owner = owner;
    fcntl(in, F_SETFL, O_NONBLOCK);
    fcntl(out, F_SETFL, O_NONBLOCK);
    channel->seal = seal_detach(in);
    ev_io_init(&channel->readable, channel->seal ? on_sealed : on_readable, in, EV_READ);
    ev_io_init(&channel->writable, on_writable, out, EV_WRITE);
    channel->readable.data = channel->writable.data = channel;
    ev_io_start(loop, &channel->readable);
    return channel;
}

void channel_destroy(struct channel *channel)
{
    if (!channel)
        return;
    if (channel->destroyed)
        *channel->destroyed = true;
    ev_io_stop(channel->loop, &channel->readable);
    ev_io_stop(channel->loop, &channel->writable);
    close(channel->readable.fd);
    if (channel->writable.fd != channel->readable.fd)
        close(channel->writable.fd);
    discard_unsent(channel);
    queue_release(&channel->unsent);
    frame_reader_release(&channel->reader);
    seal_destroy(channel->seal);
    free(channel);
}

void channel_limit(struct channel *channel, size_t *budget)
{
    channel->reader.budget = budget;
}

void channel_send(struct channel *channel, struct frame *frame)
{
    queue_push(&channel->unsent, frame_ref(frame));
    if (channel->unsent.count == 1)
        flush(channel);
}

bool channel_is_flushed(const struct channel *channel)
{
    return channel->unsent.count == 0;
}

bool channel_was_heard(struct channel *channel)
{
    bool heard = channel->heard;

    channel->heard = false;
    return heard;
}
