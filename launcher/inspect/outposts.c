#include "launcher/inspect/outposts.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hostrange.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/pool/link.h"
#include "launcher/protocol.h"
#include "launcher/tree/dial.h"
#include "launcher/tree/pulse.h"
#include "launcher/tree/roll.h"

#define PATIENCE 5.0
#define LONGEST_SILENCE 60.0

enum {
    MOST_JOBS = 64
};

struct outpost {
    struct outposts *all;
    char *job;
    char *node;
    struct dial *dial;
    struct channel *channel;
    struct pulse *pulse;
    bool is_settled;
};

struct outposts {
    struct ev_loop *loop;
    struct outposts_owner owner;
    struct queue items;
    size_t unsettled;
    bool gives_up;
};

static void settle(struct outpost *outpost)
{
    outpost->all->unsettled -= !outpost->is_settled;
    outpost->is_settled = true;
}

static void hang_up(struct outpost *outpost)
{
    pulse_destroy(outpost->pulse);
    channel_destroy(outpost->channel);
    dial_destroy(outpost->dial);
    outpost->pulse = NULL;
    outpost->channel = NULL;
    outpost->dial = NULL;
}

static void on_failed(void *context, const char *why)
{
    struct outpost *outpost = context;
    struct error error;

    error_set(&error, "cannot reach it on %s: %s", outpost->node, why);
    settle(outpost);
    hang_up(outpost);
    outpost->all->owner.failed(outpost->all->owner.context, outpost->job, error.text);
}

static void on_frame(void *context, struct frame *frame)
{
    struct outpost *outpost = context;

    if (frame_type(frame) == MESSAGE_BEAT)
        return;
    settle(outpost);
    outpost->all->owner.receive(outpost->all->owner.context, outpost->job, frame);
}

static void on_connected(void *context, int in, int out)
{
    struct outpost *outpost = context;
    struct frame *visit = frame_create(MESSAGE_VISIT, NO_NODE, TO_NEIGHBOUR,
                                       json_pack("{ss}", "start", outpost->job), NULL, 0);

    outpost->channel = channel_create(outpost->all->loop, in, out,
                                      (struct channel_owner){on_frame, on_failed, outpost});
    outpost->pulse = pulse_create(outpost->all->loop, outpost->channel, LONGEST_SILENCE,
                                  (struct pulse_owner){NULL, on_failed, outpost});
    channel_send(outpost->channel, visit);
    frame_unref(visit);
}

static void ignore(void *context)
{
}

static void on_door(void *context, struct frame *reply)
{
    struct outposts *outposts = context;
    struct outpost *outpost = queue_at(&outposts->items, (size_t)frame_to(reply) - 1);
    const json_t *door = json_array_get(json_object_get(frame_body(reply), "doors"), 0);

    if (!outpost || frame_type(reply) != POOL_REPLY)
        return;
    json_t *target = roll_read_announcement(wire_name(door, "line"));
    json_t *setup = json_pack("{sf}", "timeout", PATIENCE);
    char *why = wire_text(door ? door : frame_body(reply), "error");
    if (target)
        outpost->dial =
            dial_start(outposts->loop, setup, target,
                       (struct dial_owner){outpost, on_connected, on_failed, ignore, ignore});
    else
        on_failed(outpost, why);
    free(why);
    json_decref(setup);
    json_decref(target);
}

static void on_pool_gone(void *outposts, const char *why)
{
    ((struct outposts *)outposts)->gives_up = true;
}

static void on_deadline(struct ev_loop *loop, ev_timer *watcher, int events)
{
    on_pool_gone(watcher->data, NULL);
}

/* All are asked for at once, on the loop, since a pool waits long for a node that hangs. */
static void open_doors(struct outposts *outposts, struct pool_link *link)
{
    int fd = pool_link_hand_over(link);
    struct channel *pool = channel_create(outposts->loop, fd, fd,
                                          (struct channel_owner){on_door, on_pool_gone, outposts});
    struct outpost *outpost;
    ev_timer deadline;

    for (size_t i = 0; (outpost = queue_at(&outposts->items, i)); i++) {
        struct frame *request = frame_create(POOL_OPEN, (int)i + 1, 0,
                                             json_pack("{ss s[s] ss}", "id", outpost->job, "nodes",
                                                       outpost->node, "command", "agent"),
                                             NULL, 0);

        channel_send(pool, request);
        frame_unref(request);
    }
    ev_now_update(outposts->loop);
    ev_timer_init(&deadline, on_deadline, PATIENCE, 0);
    deadline.data = outposts;
    ev_timer_start(outposts->loop, &deadline);
    while (outposts->unsettled > 0 && !outposts->gives_up)
        ev_run(outposts->loop, EVRUN_ONCE);
    ev_timer_stop(outposts->loop, &deadline);
    channel_destroy(pool);
    for (size_t i = 0; (outpost = queue_at(&outposts->items, i)); i++)
        if (!outpost->is_settled)
            on_failed(outpost, "the node does not answer");
}

static void take_rows(void *context, struct frame *frame)
{
    struct outposts *outposts = context;
    const json_t *rows = json_object_get(frame_body(frame), "rows");

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *job = wire_name(row, "id");
        struct strv nodes = {0};

        if (!outposts->owner.wants(outposts->owner.context, job))
            continue;
        hostrange_expand(wire_name(row, "nodes"), &nodes, &(struct error){0});
        if (outposts->items.count == MOST_JOBS) {
            outposts->owner.failed(outposts->owner.context, job,
                                   "not asked, among so many; name it to see it");
        } else if (nodes.count > 0) {
            struct outpost *outpost = xmalloc(sizeof *outpost);

            *outpost = (struct outpost){outposts, xstrdup(job), xstrdup(nodes.items[0])};
            queue_push(&outposts->items, outpost);
            outposts->unsettled++;
        }
        strv_release(&nodes);
    }
}

struct outposts *outposts_open(struct ev_loop *loop, struct outposts_owner owner)
{
    struct outposts *outposts = xmalloc(sizeof *outposts);
    struct error error;
    struct pool_link *link = pool_link_try(&error);

    *outposts = (struct outposts){loop, owner};
    json_t *reply = link ? pool_link_ask(link, POOL_QUEUE,
                                         json_pack("{s[s] s[o]}", "states", "running", "users",
                                                   json_sprintf("%u", geteuid())),
                                         NULL, 0, take_rows, outposts, &error)
                         : NULL;
    if (reply)
        open_doors(outposts, link);
    else
        owner.failed(owner.context, NULL, error.text);
    json_decref(reply);
    pool_link_close(link);
    return outposts;
}

void outposts_destroy(struct outposts *outposts)
{
    if (!outposts)
        return;
    for (struct outpost *outpost; (outpost = queue_pop(&outposts->items));) {
        hang_up(outpost);
        free(outpost->job);
        free(outpost->node);
        free(outpost);
    }
    queue_release(&outposts->items);
    free(outposts);
}

void outposts_send(const struct outposts *outposts, const char *job, struct frame *frame)
{
    const struct outpost *outpost;

    for (size_t i = 0; (outpost = queue_at(&outposts->items, i)); i++)
        if (outpost->channel && strcmp(outpost->job, job) == 0)
            channel_send(outpost->channel, frame);
}
