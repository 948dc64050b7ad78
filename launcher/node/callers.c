#include "launcher/node/callers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/channel.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/node/listener.h"
#include "launcher/pool/protocol.h"

#define REST_SECONDS 0.1 /* after running out of descriptors */

struct caller {
    struct callers *callers;
    struct channel *channel;
    int64_t number; /* 0 until a frame of its has been relayed */
    bool dismissed; /* it is closed as soon as it has got all that is for it */
};

struct callers {
    struct ev_loop *loop;
    struct callers_owner owner;
    ev_io listener;
    ev_timer rest;
    ev_prepare review; /* while any is dismissed */
    struct queue all;
    struct caller *musterd;
    int64_t last_number;
};

static void destroy_caller(struct caller *caller)
{
    queue_remove(&caller->callers->all, caller);
    channel_destroy(caller->channel);
    free(caller);
}

static void on_review(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    struct callers *callers = watcher->data;
    bool waits = false;

    for (size_t i = callers->all.count; i-- > 0;) {
        struct caller *caller = queue_at(&callers->all, i);

        if (caller->dismissed && channel_is_flushed(caller->channel))
            destroy_caller(caller);
        else
            waits |= caller->dismissed;
    }
    if (!waits)
        ev_prepare_stop(loop, watcher);
}

static void dismiss(struct caller *caller)
{
    caller->dismissed = true;
    ev_prepare_start(caller->callers->loop, &caller->callers->review);
}

static void send_up(struct callers *callers, struct frame *frame)
{
    if (callers->musterd)
        channel_send(callers->musterd->channel, frame);
    frame_unref(frame);
}

static void relay_up(const struct caller *caller, const char *bytes, size_t size)
{
    send_up(caller->callers,
            frame_create(POOL_RELAYED, 0, 0,
                         json_pack("{sI}", "client", (json_int_t)caller->number), bytes, size));
}

/* Returns whether the bytes were whole frames, and at least one. */
static bool unwrap(struct caller *caller, const char *bytes, size_t size)
{
    struct frame_reader reader = {0};
    struct error malformed;
    bool whole = false;

    for (size_t piece = 0; size > 0; bytes += piece, size -= piece) {
        char *space = frame_reader_space(&reader, &piece);
        struct frame *frame;

        piece = MIN(piece, size);
        memcpy(space, bytes, piece);
        int result = frame_reader_advance(&reader, piece, &frame, &malformed);
        if ((whole = frame != NULL))
            channel_send(caller->channel, frame);
        frame_unref(frame);
        if (result < 0)
            break;
    }
    frame_reader_release(&reader);
    return whole;
}

static void relay_down(struct callers *callers, struct frame *frame)
{
    int64_t number = wire_int64(frame_body(frame), "client");

    for (size_t i = 0; number > 0 && i < callers->all.count; i++) {
        struct caller *caller = queue_at(&callers->all, i);

        if (caller->number == number && !caller->dismissed &&
            !unwrap(caller, frame_data(frame), frame_data_size(frame)))
            dismiss(caller);
    }
}

static void on_frame(void *context, struct frame *frame)
{
    struct caller *caller = context;
    struct callers *callers = caller->callers;
    const struct callers_owner *owner = &callers->owner;
    bool attaches = caller->number == 0 && frame_type(frame) == POOL_ATTACH;

    if (caller->dismissed)
        return;
    if (caller == callers->musterd && frame_type(frame) == POOL_RELAYED) {
        relay_down(callers, frame);
    } else if (caller == callers->musterd) {
        owner->receive(owner->context, frame);
    } else if (attaches && owner->admits(owner->context, frame)) {
        callers_drop_musterd(callers);
        callers->musterd = caller;
        owner->receive(owner->context, frame);
    } else if (attaches || !callers->musterd) {
        dismiss(caller);
    } else {
        if (caller->number == 0)
            caller->number = ++callers->last_number;
        relay_up(caller, frame_bytes(frame), frame_size(frame));
    }
}

static void on_closed(void *context, const char *why)
{
    struct caller *caller = context;

    if (caller == caller->callers->musterd) {
        callers_drop_musterd(caller->callers);
        return;
    }
    if (caller->number > 0 && !caller->dismissed)
        relay_up(caller, NULL, 0);
    destroy_caller(caller);
}

void callers_adopt(struct callers *callers, int fd)
{
    struct caller *caller = xmalloc(sizeof *caller);

    *caller = (struct caller){
        callers,
        channel_create(callers->loop, fd, fd, (struct channel_owner){on_frame, on_closed, caller})};
    queue_push(&callers->all, caller);
}

bool callers_exist(const struct callers *callers)
{
    return callers->all.count > 0;
}

static void on_call(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct callers *callers = watcher->data;
    int fd = listener_accept(watcher->fd);

    if (fd >= 0) {
        callers_adopt(callers, fd);
    } else if (errno == EMFILE || errno == ENFILE) {
        ev_io_stop(loop, watcher);
        ev_timer_again(loop, &callers->rest);
    }
}

static void on_rested(struct ev_loop *loop, ev_timer *watcher, int events)
{
    ev_timer_stop(loop, watcher);
    ev_io_start(loop, &((struct callers *)watcher->data)->listener);
}

struct callers *callers_create(struct ev_loop *loop, int listener, struct callers_owner owner)
{
    struct callers *callers = xmalloc(sizeof *callers);

    *callers = (struct callers){loop, owner};
    ev_io_init(&callers->listener, on_call, listener, EV_READ);
    ev_timer_init(&callers->rest, on_rested, 0, REST_SECONDS);
    ev_prepare_init(&callers->review, on_review);
    callers->listener.data = callers->rest.data = callers->review.data = callers;
    if (listener >= 0)
        ev_io_start(loop, &callers->listener);
    return callers;
}

void callers_destroy(struct callers *callers)
{
    if (!callers)
        return;
    ev_io_stop(callers->loop, &callers->listener);
    ev_timer_stop(callers->loop, &callers->rest);
    ev_prepare_stop(callers->loop, &callers->review);
    while (callers->all.count > 0)
        destroy_caller(queue_at(&callers->all, 0));
    queue_release(&callers->all);
    free(callers);
}

void callers_tell(struct callers *callers, int type, int to, json_t *body)
{
    send_up(callers, frame_create(type, 0, to, body, NULL, 0));
}

bool callers_have_musterd(const struct callers *callers)
{
    return callers->musterd != NULL;
}

bool callers_are_flushed(const struct callers *callers)
{
    return !callers->musterd || channel_is_flushed(callers->musterd->channel);
}

bool callers_have_heard(struct callers *callers)
{
    return callers->musterd && channel_was_heard(callers->musterd->channel);
}

void callers_drop_musterd(struct callers *callers)
{
    if (!callers->musterd)
        return;
    destroy_caller(callers->musterd);
    callers->musterd = NULL;
    for (size_t i = 0; i < callers->all.count; i++) {
        struct caller *caller = queue_at(&callers->all, i);

        if (caller->number > 0)
            dismiss(caller);
    }
}
