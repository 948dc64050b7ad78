#include "launcher/tree/relay.h"

#include <stdlib.h>

#include "base/channel.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/protocol.h"
#include "launcher/tree/dial.h"
#include "launcher/tree/pulse.h"
#include "launcher/tree/roll.h"

/* How long a remote shell may take to end after its link has, and how long its reason for a
 * sudden end is awaited. */
#define SHELL_PATIENCE 3.0
#define REASON_PATIENCE 0.1
#define SETUP_PATIENCE 300.0

struct child {
    struct relay *relay;
    struct branch *branch;
    struct dial *dial;
    struct channel *channel;
    struct pulse *pulse;
    struct mux_source source;
    struct queue output; /* frames that wait for their turn */
    size_t owed;
    char *lost; /* why, until it has been reported */
    ev_timer patience;
};

struct relay {
    struct ev_loop *loop;
    struct relay_owner owner;
    enum relay_parent kind;
    struct channel *parent;
    struct pulse *pulse;
    json_t *setup;
    struct tree *tree;
    struct mux *mux;
    struct queue children;
    struct queue rolls;
    bool winding_down;
    ev_timer roll_patience;
    ev_prepare finishing;
};

static void send_up(void *context, struct frame *frame)
{
    const struct relay *relay = context;

    if (relay->parent)
        channel_send(relay->parent, frame);
}

static void send_down(void *context, void *link, struct frame *frame)
{
    const struct child *child = link;

    if (child->channel)
        channel_send(child->channel, frame);
}

static bool any_child_busy(const struct relay *relay)
{
    const struct child *child;

    for (size_t i = 0; (child = queue_at(&relay->children, i)); i++)
        if (child->dial || child->output.count > 0)
            return true;
    return false;
}

static void note_progress(struct relay *relay)
{
    if (!relay->winding_down)
        return;
    if (relay->rolls.count > 0 && !any_child_busy(relay))
        ev_timer_start(relay->loop, &relay->roll_patience);
    relay->owner.progressed(relay->owner.context);
}

static void end_child(struct child *child)
{
    if (child->lost) {
        char *why = dial_explain_loss(child->dial, child->lost);

        tree_branch_closed(child->branch, why);
        free(why);
        free(child->lost);
        child->lost = NULL;
    }
    ev_timer_stop(child->relay->loop, &child->patience);
    dial_destroy(child->dial);
    child->dial = NULL;
    note_progress(child->relay);
}

static void on_patience(struct ev_loop *loop, ev_timer *watcher, int events)
{
    end_child(watcher->data);
}

static void close_channel(struct child *child)
{
    pulse_destroy(child->pulse);
    channel_destroy(child->channel);
    child->pulse = NULL;
    child->channel = NULL;
}

/* `why` is NULL for a child that has finished, or is no longer wanted. */
static void hang_up(void *context, const char *why)
{
    struct child *child = context;

    child->lost = why ? xstrdup(why) : NULL;
    close_channel(child);
    tree_branch_closed(child->branch, NULL);
    if (child->output.count == 0)
        mux_leave(child->relay->mux, &child->source);
    ev_timer_set(&child->patience, why ? REASON_PATIENCE : SHELL_PATIENCE, 0);
    if (dial_pid(child->dial))
        ev_timer_start(child->relay->loop, &child->patience);
    else
        end_child(child);
}

static void serve_child(void *context)
{
    struct child *child = context;
    struct mux *mux = child->relay->mux;
    struct frame *output = queue_pop(&child->output);
    struct frame *credit = mux_repay(&child->owed, frame_size(output));

    mux_send(mux, &child->source, output);
    if (credit)
        send_down(NULL, child, credit);
    frame_unref(credit);
    frame_unref(output);
    if (child->output.count > 0) {
        mux_ask(mux, &child->source);
    } else if (!child->channel) {
        mux_leave(mux, &child->source);
        note_progress(child->relay);
    }
}

static void on_child_frame(void *context, struct frame *frame)
{
    struct child *child = context;

    switch (frame_type(frame)) {
    case MESSAGE_OUTPUT:
    case MESSAGE_OUTPUT_PART:
        queue_push(&child->output, frame_ref(frame));
        mux_ask(child->relay->mux, &child->source);
        break;
    case MESSAGE_DONE:
        hang_up(child, NULL);
        break;
    case MESSAGE_FAREWELL:
        hang_up(child, wire_name(frame_body(frame), "why"));
        break;
    case MESSAGE_BEAT:
        break;
    default:
        if (frame_type(frame) != MESSAGE_UNREACHED || !child->relay->winding_down)
            tree_receive(child->relay->tree, child->branch, frame);
    }
}

static void on_child_silent(void *context, double seconds)
{
    const struct child *child = context;

    tree_say(child->relay->tree, MESSAGE_SILENT, TO_LAUNCHER,
             json_pack("{si sf}", "node", tree_branch_node(child->branch), "seconds", seconds),
             NULL, 0);
}

static void on_connected(void *context, int in, int out)
{
    struct child *child = context;
    const struct relay *relay = child->relay;

    child->channel = channel_create(relay->loop, in, out,
                                    (struct channel_owner){on_child_frame, hang_up, child});
    child->pulse = pulse_create(relay->loop, child->channel, wire_real(relay->setup, "timeout"),
                                (struct pulse_owner){on_child_silent, hang_up, child});
    tree_branch_opened(child->branch);
}

static void on_dial_failed(void *context, const char *why)
{
    struct child *child = context;

    tree_branch_failed(child->branch, why);
    end_child(child);
}

static void on_dial_late(void *context)
{
    tree_branch_late(((struct child *)context)->branch);
}

static void on_shell_ended(void *context)
{
    struct child *child = context;

    if (!child->channel)
        end_child(child);
}

static void *open_child(void *context, struct branch *branch, const json_t *target)
{
    struct relay *relay = context;
    struct child *child = xmalloc(sizeof *child);

    *child = (struct child){relay, branch, .source = {serve_child, child}};
    ev_init(&child->patience, on_patience);
    child->patience.data = child;
    queue_push(&relay->children, child);
    child->dial = dial_start(
        relay->loop, relay->setup, target,
        (struct dial_owner){child, on_connected, on_dial_failed, on_dial_late, on_shell_ended});
    return child;
}

static void on_present(void *context, const json_t *targets)
{
    tree_reach(((struct relay *)context)->tree, targets);
}

static void on_absent(void *context, const json_t *target, const char *why)
{
    json_t *copy = json_deep_copy(target);

    json_object_set_new(copy, "why", wire_from_text(why));
    tree_say(((struct relay *)context)->tree, MESSAGE_UNREACHED, TO_LAUNCHER,
             json_pack("{so}", "target", copy), NULL, 0);
}

static void on_roll_command_ended(void *context)
{
    note_progress(context);
}

static void destroy_rolls(struct relay *relay)
{
    ev_timer_stop(relay->loop, &relay->roll_patience);
    while (relay->rolls.count > 0)
        roll_destroy(queue_pop(&relay->rolls));
}

static void on_roll_patience(struct ev_loop *loop, ev_timer *watcher, int events)
{
    destroy_rolls(watcher->data);
    note_progress(watcher->data);
}

static void reach(struct relay *relay, const json_t *targets)
{
    if (relay->kind == RELAY_TO_LAUNCHER && wire_int(relay->setup, "site") != SITE_NONE)
        queue_push(&relay->rolls, roll_start(relay->loop, relay->setup, targets,
                                             (struct roll_owner){relay, on_present, on_absent,
                                                                 on_roll_command_ended}));
    else
        tree_reach(relay->tree, targets);
}

static void deliver(void *context, struct branch *from, struct frame *frame)
{
    const struct relay *relay = context;

    relay->owner.deliver(relay->owner.context, from, frame);
}

static void on_parent_gone(void *context, const char *why)
{
    struct relay *relay = context;

    ev_prepare_stop(relay->loop, &relay->finishing);
    pulse_destroy(relay->pulse);
    channel_destroy(relay->parent);
    relay->pulse = NULL;
    relay->parent = NULL;
    relay->owner.orphaned(relay->owner.context);
}

/* The launcher is on this machine, and may be stopped for any length of time. */
static void watch_parent(struct relay *relay, double timeout)
{
    pulse_destroy(relay->pulse);
    if (relay->kind != RELAY_TO_LAUNCHER)
        relay->pulse = pulse_create(relay->loop, relay->parent, timeout,
                                    (struct pulse_owner){NULL, on_parent_gone, relay});
}

static void on_parent_frame(void *context, struct frame *frame)
{
    struct relay *relay = context;
    int type = frame_type(frame);

    if (type == MESSAGE_SETUP && !relay->tree) {
        relay->setup = json_incref(frame_body(frame));
        relay->tree = tree_create(
            relay->setup, (struct tree_owner){relay, open_child, send_down, send_up, deliver});
        watch_parent(relay, wire_real(relay->setup, "timeout"));
        deliver(relay, NULL, frame);
    } else if (type == MESSAGE_BEAT) {
        return;
    } else if (!relay->tree) {
        deliver(relay, NULL, frame);
    } else if (type == MESSAGE_REACH) {
        reach(relay, json_object_get(frame_body(frame), "targets"));
    } else if (type == MESSAGE_CREDIT) {
        mux_credit(relay->mux, (size_t)wire_int64(frame_body(frame), "bytes"));
    } else {
        tree_receive(relay->tree, NULL, frame);
    }
}

static void on_finishing(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    struct relay *relay = watcher->data;

    if (channel_is_flushed(relay->parent))
        on_parent_gone(relay, NULL);
}

struct relay *relay_create(struct ev_loop *loop, int in, int out, enum relay_parent parent,
                           struct relay_owner owner)
{
    struct relay *relay = xmalloc(sizeof *relay);

    *relay = (struct relay){loop, owner, parent, .mux = mux_create(send_up, relay)};
    relay->parent = channel_create(loop, in, out,
                                   (struct channel_owner){on_parent_frame, on_parent_gone, relay});
    ev_timer_init(&relay->roll_patience, on_roll_patience, SHELL_PATIENCE, 0);
    ev_prepare_init(&relay->finishing, on_finishing);
    relay->roll_patience.data = relay->finishing.data = relay;
    watch_parent(relay, SETUP_PATIENCE);
    return relay;
}

static void discard_output(struct child *child)
{
    while (child->output.count > 0)
        frame_unref(queue_pop(&child->output));
    queue_release(&child->output);
}

void relay_destroy(struct relay *relay)
{
    if (!relay)
        return;
    for (struct child *child; (child = queue_pop(&relay->children));) {
        close_channel(child);
        ev_timer_stop(relay->loop, &child->patience);
        dial_destroy(child->dial);
        discard_output(child);
        free(child->lost);
        free(child);
    }
    destroy_rolls(relay);
    ev_prepare_stop(relay->loop, &relay->finishing);
    pulse_destroy(relay->pulse);
    channel_destroy(relay->parent);
    queue_release(&relay->children);
    queue_release(&relay->rolls);
    mux_destroy(relay->mux);
    tree_destroy(relay->tree);
    json_decref(relay->setup);
    free(relay);
}

struct tree *relay_tree(const struct relay *relay)
{
    return relay->tree;
}

struct mux *relay_mux(const struct relay *relay)
{
    return relay->mux;
}

void relay_send_up(struct relay *relay, struct frame *frame)
{
    send_up(relay, frame);
}

void relay_wind_down(struct relay *relay, bool abandon)
{
    struct child *child;

    if (abandon)
        mux_halt(relay->mux);
    for (size_t i = 0; i < relay->rolls.count; i++)
        roll_dismiss(queue_at(&relay->rolls, i));
    for (size_t i = 0; (child = queue_at(&relay->children, i)); i++) {
        if (abandon)
            discard_output(child);
        if (abandon && child->channel)
            hang_up(child, NULL);
        else if (child->dial && !child->channel && !ev_is_active(&child->patience))
            end_child(child);
    }
    relay->winding_down = true;
    note_progress(relay);
}

bool relay_owns(const struct relay *relay, pid_t pid)
{
    const struct child *child;

    for (size_t i = 0; (child = queue_at(&relay->children, i)); i++)
        if (pid && child->dial && dial_pid(child->dial) == pid)
            return true;
    for (size_t i = 0; i < relay->rolls.count; i++)
        if (roll_runs(queue_at(&relay->rolls, i), pid))
            return true;
    return false;
}

bool relay_is_idle(const struct relay *relay)
{
    return !any_child_busy(relay) && !relay_owns(relay, 0);
}

void relay_finish(struct relay *relay)
{
    struct frame *done = frame_create(MESSAGE_DONE, NO_NODE, TO_NEIGHBOUR, NULL, NULL, 0);

    send_up(relay, done);
    frame_unref(done);
    /* Closing a TCP socket with unread beats in it could discard the last frames. */
    if (relay->kind != RELAY_TO_SOCKET)
        ev_prepare_start(relay->loop, &relay->finishing);
}
