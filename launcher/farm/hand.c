#include "launcher/farm/hand.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/quantity.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/farm/protocol.h"
#include "launcher/protocol.h"
#include "launcher/tree/dial.h"
#include "launcher/tree/pulse.h"

/* A worker has lines waiting for so many seconds of work. More would be at risk with it. */
#define HORIZON 0.01

enum {
    MOST_AHEAD = 64,
    GAPS_AVERAGED = 16
};

struct hand {
    struct ev_loop *loop;
    struct hand_owner owner;
    char *name;
    json_t *setup;
    struct hand_state state;
    bool is_dismissed;
    struct dial *dial;
    struct channel *channel;
    struct pulse *pulse;
    struct queue out;
    ev_tstamp last_end;
    double gap; /* the recent mean between two ends */
};

static void note_change(struct hand *hand)
{
    hand->state.out = (int)hand->out.count;
    hand->state.is_gone =
        !hand->state.is_awaited && !hand->channel && !(hand->dial && dial_pid(hand->dial));
    hand->owner.changed(hand->owner.context);
}

/* Takes the reference to the body. */
static void tell(const struct hand *hand, int type, int number, json_t *body, const char *text)
{
    struct frame *frame = frame_create(type, number, 0, body, text, text ? strlen(text) : 0);

    channel_send(hand->channel, frame);
    frame_unref(frame);
}

static PRINTF_LIKE(2, 3) void say(const struct hand *hand, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    hand->owner.say(hand->owner.context, text);
    free(text);
}

/* A remote shell that has connected stays until it ends, which is when its node is clean. */
static void hang_up(struct hand *hand)
{
    if (!hand->channel) {
        dial_destroy(hand->dial);
        hand->dial = NULL;
    }
    pulse_destroy(hand->pulse);
    channel_destroy(hand->channel);
    hand->pulse = NULL;
    hand->channel = NULL;
    hand->state.is_awaited = hand->state.is_up = false;
}

/* Nobody can tell which of the waiting lines it had started. */
void hand_lose(struct hand *hand, const char *why)
{
    char *cause = xasprintf("was lost with %s", hand->name);
    struct frame *report = frame_create(
        FARM_ENDED, 0, 0,
        json_pack("{si so}", "status", STATUS_ERROR, "why", wire_from_text(cause)), NULL, 0);

    if (!hand->is_dismissed)
        say(hand, "%s %s: %s", hand->state.is_up ? "lost node" : "cannot use", hand->name, why);
    hang_up(hand);
    while (hand->out.count > 0)
        hand->owner.ended(hand->owner.context, hand, queue_pop(&hand->out), report);
    frame_unref(report);
    free(cause);
    note_change(hand);
}

static struct farm_line *take_out(struct hand *hand, int number)
{
    struct farm_line *line;

    for (size_t i = 0; (line = queue_at(&hand->out, i)) && line->number != number; i++)
        continue;
    queue_remove(&hand->out, line);
    return line;
}

static void take_end(struct hand *hand, struct frame *report)
{
    struct farm_line *line = take_out(hand, frame_from(report));

    hand->gap += (MIN(ev_now(hand->loop) - hand->last_end, HORIZON) - hand->gap) / GAPS_AVERAGED;
    hand->last_end = ev_now(hand->loop);
    hand->state.ahead = (int)MAX(1, HORIZON / MAX(hand->gap, HORIZON / MOST_AHEAD));
    if (line)
        hand->owner.ended(hand->owner.context, hand, line, report);
}

static void take_returned(struct hand *hand, const json_t *numbers)
{
    hand->state.recalled = 0;
    for (size_t i = 0; i < json_array_size(numbers); i++) {
        struct farm_line *line = take_out(hand, wire_int_at(numbers, i));

        if (line)
            hand->owner.returned(hand->owner.context, line);
    }
}

/* It has started nothing. */
static void take_refusal(struct hand *hand, const json_t *body)
{
    char *why = wire_text(body, "why");

    while (hand->out.count > 0)
        hand->owner.returned(hand->owner.context, queue_pop(&hand->out));
    hand->state.is_up = false;
    hand_lose(hand, why);
    free(why);
}

static void on_frame(void *context, struct frame *frame)
{
    struct hand *hand = context;
    const json_t *body = frame_body(frame);

    switch (frame_type(frame)) {
    case FARM_HELLO:
        hand->state = (struct hand_state){.is_up = !hand->is_dismissed,
                                          .is_cramped = wire_bool(body, "cramped"),
                                          .offered = wire_int(body, "seats"),
                                          .ahead = 1};
        break;
    case FARM_REFUSAL:
    case MESSAGE_FAREWELL:
        take_refusal(hand, body);
        break;
    case FARM_ENDED:
        take_end(hand, frame);
        break;
    case FARM_PIECE:
        hand->owner.fetched(hand->owner.context, frame);
        break;
    case FARM_RETURNED:
        take_returned(hand, json_object_get(body, "numbers"));
        break;
    case FARM_EVICTED:
        hand->owner.evicted(hand->owner.context, hand->name);
        break;
    case FARM_USAGE:
        hand->owner.used(hand->owner.context, body);
        break;
    default:
        return;
    }
    note_change(hand);
}

static void on_lost(void *hand, const char *why)
{
    hand_lose(hand, why);
}

static void on_closed(void *context, const char *why)
{
    struct hand *hand = context;
    char *whole = dial_explain_loss(hand->dial, why);

    hand_lose(hand, whole);
    free(whole);
}

static void on_dead(void *context, const char *why)
{
    struct hand *hand = context;

    dial_destroy(hand->dial);
    hand->dial = NULL;
    hand_lose(hand, why);
}

static void on_silence(void *context, double seconds)
{
    const struct hand *hand = context;

    if (seconds > 0)
        say(hand, "node %s has been silent for %.0f s; it is given up if that reaches %g s",
            hand->name, seconds, wire_real(hand->setup, "timeout"));
    else
        say(hand, "node %s answers again", hand->name);
}

static void on_connected(void *context, int in, int out)
{
    struct hand *hand = context;
    double timeout = wire_real(hand->setup, "timeout");

    hand->channel =
        channel_create(hand->loop, in, out, (struct channel_owner){on_frame, on_closed, hand});
    if (timeout > 0)
        hand->pulse = pulse_create(hand->loop, hand->channel, timeout,
                                   (struct pulse_owner){on_silence, on_dead, hand});
    tell(hand, FARM_SETUP, 0, json_incref(hand->setup), NULL);
}

static void on_late(void *context)
{
    say(context, "still waiting for %s", hand_name(context));
}

static void on_shell_ended(void *hand)
{
    note_change(hand);
}

struct hand *hand_create(struct ev_loop *loop, const char *name, json_t *setup,
                         struct hand_owner owner)
{
    struct hand *hand = xmalloc(sizeof *hand);

    *hand = (struct hand){loop, owner, xstrdup(name), setup, {.is_awaited = true}, .gap = HORIZON};
    return hand;
}

void hand_dial(struct hand *hand, const json_t *reach, const json_t *target)
{
    hand->dial =
        dial_start(hand->loop, reach, target,
                   (struct dial_owner){hand, on_connected, on_lost, on_late, on_shell_ended});
}

void hand_destroy(struct hand *hand)
{
    if (!hand)
        return;
    hang_up(hand);
    dial_destroy(hand->dial);
    while (hand->out.count > 0)
        free(queue_pop(&hand->out));
    queue_release(&hand->out);
    json_decref(hand->setup);
    free(hand->name);
    free(hand);
}

const char *hand_name(const struct hand *hand)
{
    return hand->name;
}

const struct hand_state *hand_state(const struct hand *hand)
{
    return &hand->state;
}

void hand_seat(struct hand *hand, int count)
{
    hand->state.seats = count;
    tell(hand, FARM_SEATS, 0, json_pack("{si}", "count", count), NULL);
}

void hand_give(struct hand *hand, struct farm_line *line)
{
    queue_push(&hand->out, line);
    hand->state.out++;
    tell(hand, FARM_LINE, line->number, NULL, line->text);
}

void hand_recall(struct hand *hand, int count)
{
    hand->state.recalled = count;
    tell(hand, FARM_RECALL, 0, json_pack("{si}", "count", count), NULL);
}

void hand_fetch(struct hand *hand, int number)
{
    tell(hand, FARM_FETCH, number, NULL, NULL);
}

void hand_signal(struct hand *hand, int number)
{
    char *name = quantity_signal_name(number);

    tell(hand, FARM_SIGNAL, 0, json_pack("{ss}", "signal", name), NULL);
    free(name);
}

void hand_dismiss(struct hand *hand)
{
    hand->is_dismissed = true;
    if (hand->channel)
        tell(hand, FARM_END, 0, NULL, NULL);
    else if (hand->state.is_awaited)
        hang_up(hand);
    note_change(hand);
}
