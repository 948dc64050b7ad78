#include "launcher/job/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/wire.h"
#include "launcher/job/ending.h"
#include "launcher/protocol.h"

enum {
    CHUNK = 128 << 10,
    WINDOW = 1 << 20
};

#define FOREGROUND_POLL 0.25

struct progress {
    bool open;
    int64_t received;
    int64_t consumed;
};

struct input {
    struct job *job;
    int to;
    struct progress *nodes; /* by address */
    int node_count;
    ev_io readable;
    ev_timer background;
    int64_t sent;
    bool ended;
};

static int64_t furthest(const struct input *input, bool only_open)
{
    int64_t most = 0;

    for (const struct progress *node = input->nodes; node < input->nodes + input->node_count;
         node++)
        if ((node->open || !only_open) && node->consumed > most)
            most = node->consumed;
    return most;
}

/* The fastest reader sets the pace, as far as the slowest link allows. */
static bool is_wanted(const struct input *input)
{
    bool any = false;

    for (const struct progress *node = input->nodes; node < input->nodes + input->node_count;
         node++) {
        if (node->open && input->sent - node->received >= WINDOW)
            return false;
        any |= node->open;
    }
    return any && input->sent - furthest(input, true) < WINDOW;
}

static void watch(struct input *input)
{
    if (!input->ended && !ev_is_active(&input->background) && is_wanted(input))
        ev_io_start(input->job->loop, &input->readable);
    else
        ev_io_stop(input->job->loop, &input->readable);
}

static bool is_in_background(int fd)
{
    pid_t foreground = tcgetpgrp(fd);

    return foreground > 0 && foreground != getpgrp();
}

/* No signal tells a running job that it has been brought to the foreground. */
static void on_background(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct input *input = watcher->data;

    if (!is_in_background(input->readable.fd))
        ev_timer_stop(loop, watcher);
    watch(input);
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    static char bytes[CHUNK];
    struct input *input = watcher->data;
    ssize_t got = read(watcher->fd, bytes, sizeof bytes);
    int cause = got < 0 ? errno : 0;

    if (cause == EIO && is_in_background(watcher->fd)) {
        ev_timer_again(loop, &input->background);
    } else if (cause != EAGAIN) {
        /* A terminal that has hung up gives EIO, and nohup leaves a stdin that gives EBADF. */
        if (cause && cause != EBADF && !(cause == EIO && lseek(watcher->fd, 0, SEEK_CUR) < 0))
            ending_fail(input->job->ending, STATUS_ERROR, "cannot read stdin: %s", strerror(cause));
        input->ended = got <= 0;
        input->sent += got > 0 ? got : 0;
        job_send(input->job, MESSAGE_INPUT, input->to, NULL, bytes, got > 0 ? (size_t)got : 0);
    }
    watch(input);
}

/* A pager may take from a terminal what has just been announced, so a read must not block. The
 * flag for that goes on a description of its own, where it disturbs nobody. */
static int open_source(void)
{
    int own = isatty(STDIN_FILENO)
                  ? open("/proc/self/fd/0", O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
                  : -1;

    return own < 0 ? STDIN_FILENO : own;
}

struct input *input_create(struct job *job, json_t *nodes)
{
    struct input *input = xmalloc(sizeof *input);

    *input = (struct input){job, json_array_size(nodes) == 1 ? wire_int_at(nodes, 0) : TO_ALL};
    for (size_t i = 0; i < json_array_size(nodes); i++)
        if (wire_int_at(nodes, i) >= input->node_count)
            input->node_count = wire_int_at(nodes, i) + 1;
    input->nodes = xcalloc((size_t)input->node_count, sizeof *input->nodes);
    for (size_t i = 0; i < json_array_size(nodes); i++)
        input->nodes[wire_int_at(nodes, i)].open = true;
    json_decref(nodes);
    ev_io_init(&input->readable, on_readable, open_source(), EV_READ);
    ev_timer_init(&input->background, on_background, 0, FOREGROUND_POLL);
    input->readable.data = input->background.data = input;
    watch(input);
    return input;
}

void input_destroy(struct input *input)
{
    if (!input)
        return;
    ev_io_stop(input->job->loop, &input->readable);
    ev_timer_stop(input->job->loop, &input->background);
    if (input->readable.fd == STDIN_FILENO)
        lseek(STDIN_FILENO, furthest(input, false) - input->sent, SEEK_CUR);
    else
        close(input->readable.fd);
    free(input->nodes);
    free(input);
}

void input_receive(struct input *input, struct frame *frame)
{
    const json_t *body = frame_body(frame);

    if (frame_from(frame) < 0 || frame_from(frame) >= input->node_count)
        return;
    input->nodes[frame_from(frame)] = (struct progress){
        !wire_bool(body, "closed"), wire_int64(body, "received"), wire_int64(body, "consumed")};
    if (!ev_is_active(&input->readable) || wire_bool(body, "closed"))
        watch(input);
}
