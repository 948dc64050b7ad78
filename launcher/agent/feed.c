#include "launcher/agent/feed.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/protocol.h"

enum {
    REPORT_STEP = 128 << 10,
    RELEASE_STEP = 4 << 20
};

struct reader {
    struct feed *feed;
    int rank;
    int read_end;   /* kept, to see what is left in the pipe; -1 for a terminal */
    ev_io writable; /* its descriptor is -1 once all is written */
    off_t written;
};

struct feed {
    const struct node *node;
    struct queue readers;
    FILE *spool;
    off_t received;
    off_t released; /* the spool has a hole up to here */
    off_t reported; /* as consumed */
    off_t consumed; /* by the reader that has got furthest, of those that have ended */
    bool ended;
    int expected; /* readers that have not been opened yet */
};

struct feed *feed_create(const struct node *node, int readers)
{
    struct feed *feed = xcalloc(1, sizeof *feed);

    feed->node = node;
    feed->expected = readers;
    return feed;
}

static void stop_writing(struct reader *reader)
{
    if (reader->writable.fd < 0)
        return;
    ev_io_stop(reader->feed->node->loop, &reader->writable);
    close(reader->writable.fd);
    ev_io_set(&reader->writable, -1, 0);
}

static void destroy_reader(struct reader *reader)
{
    stop_writing(reader);
    if (reader->read_end >= 0)
        close(reader->read_end);
    free(reader);
}

void feed_destroy(struct feed *feed)
{
    if (!feed)
        return;
    while (feed->readers.count > 0)
        destroy_reader(queue_pop(&feed->readers));
    queue_release(&feed->readers);
    if (feed->spool)
        fclose(feed->spool);
    free(feed);
}

static bool is_closed(const struct feed *feed)
{
    return feed->readers.count == 0 && feed->expected == 0;
}

static void report(struct feed *feed)
{
    off_t slowest = feed->expected ? 0 : feed->received;
    const struct reader *reader;

    feed->reported = feed->consumed;
    for (size_t i = 0; (reader = queue_at(&feed->readers, i)); i++) {
        feed->reported = reader->written > feed->reported ? reader->written : feed->reported;
        slowest = reader->written < slowest ? reader->written : slowest;
    }
    if (feed->spool && slowest - feed->released >= RELEASE_STEP) {
        fallocate(fileno(feed->spool), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, slowest);
        feed->released = slowest;
    }
    node_tell(feed->node, MESSAGE_TAKEN,
              json_pack("{sI sI sb}", "received", (json_int_t)feed->received, "consumed",
                        (json_int_t)feed->reported, "closed", is_closed(feed)));
}

/* A terminal has no end, but a key that stands for one. The first may only finish a line. */
static void end_input(struct reader *reader)
{
    if (reader->read_end < 0)
        (void)!write(reader->writable.fd, (char[]){CEOF, CEOF}, 2);
    stop_writing(reader);
}

static void on_writable(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct reader *reader = watcher->data;
    struct feed *feed = reader->feed;
    char bytes[64 << 10];
    ssize_t count =
        feed->spool ? pread(fileno(feed->spool), bytes, sizeof bytes, reader->written) : 0;

    if (count > 0)
        count = write(watcher->fd, bytes, (size_t)count);
    if (count < 0 && errno == EIO && reader->read_end < 0) { /* nobody has the terminal open */
        stop_writing(reader);
        return;
    }
    if (count < 0 && errno != EAGAIN) {
        struct error error;

        error_system(&error, "cannot pass stdin to rank %d", reader->rank);
        node_fail(feed->node, error.text);
        ev_io_stop(loop, watcher);
        return;
    }
    reader->written += count > 0 ? count : 0;
    if (reader->written - feed->reported >= REPORT_STEP)
        report(feed);
    if (reader->written == feed->received && feed->ended)
        end_input(reader);
    else if (reader->written == feed->received)
        ev_io_stop(loop, watcher);
}

static void add_reader(struct feed *feed, int rank, int read_end, int write_end)
{
    struct reader *reader = xmalloc(sizeof *reader);

    *reader = (struct reader){feed, rank, read_end};
    fcntl(write_end, F_SETFL, O_NONBLOCK);
    ev_io_init(&reader->writable, on_writable, write_end, EV_WRITE);
    reader->writable.data = reader;
    ev_io_start(feed->node->loop, &reader->writable);
    queue_push(&feed->readers, reader);
    feed->expected--;
}

int feed_open(struct feed *feed, int rank, struct error *error)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_system(error, "cannot make a pipe for rank %d", rank);
    add_reader(feed, rank, ends[0], ends[1]);
    return ends[0];
}

void feed_open_terminal(struct feed *feed, int rank, int master)
{
    add_reader(feed, rank, -1, fcntl(master, F_DUPFD_CLOEXEC, 0));
}

void feed_close(struct feed *feed, int rank)
{
    struct reader *reader;
    int unread = 0;

    for (size_t i = 0; (reader = queue_at(&feed->readers, i)) && reader->rank != rank; i++)
        continue;
    if (!reader)
        return;
    ioctl(reader->read_end, FIONREAD, &unread);
    if (reader->written - unread > feed->consumed)
        feed->consumed = reader->written - unread;
    queue_remove(&feed->readers, reader);
    destroy_reader(reader);
    if (is_closed(feed))
        report(feed);
}

static int spool(struct feed *feed, const char *data, size_t size)
{
    if (!feed->spool && (feed->spool = tmpfile()))
        fcntl(fileno(feed->spool), F_SETFD, FD_CLOEXEC);
    return feed->spool ? file_write_fd(fileno(feed->spool), data, size) : -1;
}

static void resize(const struct feed *feed, const json_t *size)
{
    const struct reader *reader = queue_at(&feed->readers, 0);

    if (reader && reader->writable.fd >= 0)
        ioctl(reader->writable.fd, TIOCSWINSZ,
              &(struct winsize){(unsigned short)wire_int(size, "rows"),
                                (unsigned short)wire_int(size, "columns")});
}

void feed_receive(struct feed *feed, struct frame *input)
{
    size_t size = frame_data_size(input);
    struct reader *reader;
    struct error error;

    if (frame_type(input) == MESSAGE_RESIZE)
        resize(feed, frame_body(input));
    if (is_closed(feed) || frame_type(input) == MESSAGE_RESIZE)
        return;
    if (size > 0 && spool(feed, frame_data(input), size) < 0) {
        error_system(&error, "cannot keep stdin in a temporary file");
        node_fail(feed->node, error.text);
        return;
    }
    feed->received += (off_t)size;
    feed->ended = size == 0;
    for (size_t i = 0; (reader = queue_at(&feed->readers, i)); i++)
        if (reader->writable.fd >= 0)
            ev_io_start(feed->node->loop, &reader->writable);
    if (size > 0)
        report(feed);
}
