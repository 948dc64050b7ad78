#include "launcher/tree/pulse.h"

#include <stdlib.h>

#include "base/memory.h"
#include "launcher/protocol.h"

#define WARN_AFTER 15.0
#define LONGEST_TICK 1.5

struct pulse {
    struct ev_loop *loop;
    struct channel *channel;
    struct pulse_owner owner;
    double timeout;
    ev_timer tick;
    double silence; /* counted in ticks, so that this process's own pauses add nothing */
    bool warned;
};

static void on_tick(struct ev_loop *loop, ev_timer *tick, int events)
{
    struct pulse *pulse = tick->data;

    ev_timer_again(loop, tick); /* from now: missed ticks are not made up */
    if (channel_is_flushed(pulse->channel)) {
        struct frame *beat = frame_create(MESSAGE_BEAT, NO_NODE, TO_NEIGHBOUR, NULL, NULL, 0);

        channel_send(pulse->channel, beat);
        frame_unref(beat);
    }
    pulse->silence = channel_was_heard(pulse->channel) ? 0 : pulse->silence + tick->repeat;
    if (pulse->silence >= pulse->timeout) {
        struct error why;

        error_set(&why, "it has been silent for %g s", pulse->timeout);
        pulse->owner.dead(pulse->owner.context, why.text);
    } else if (pulse->owner.warn && pulse->warned != (pulse->silence >= WARN_AFTER)) {
        pulse->warned = !pulse->warned;
        pulse->owner.warn(pulse->owner.context, pulse->silence);
    }
}

struct pulse *pulse_create(struct ev_loop *loop, struct channel *channel, double timeout,
                           struct pulse_owner owner)
{
    struct pulse *pulse = xmalloc(sizeof *pulse);

    *pulse = (struct pulse){loop, channel, owner, timeout};
    ev_timer_init(&pulse->tick, on_tick, 0,
                  timeout / 5 < LONGEST_TICK ? timeout / 5 : LONGEST_TICK);
    pulse->tick.data = pulse;
    ev_timer_again(loop, &pulse->tick);
    return pulse;
}

void pulse_destroy(struct pulse *pulse)
{
    if (!pulse)
        return;
    ev_timer_stop(pulse->loop, &pulse->tick);
    free(pulse);
}
