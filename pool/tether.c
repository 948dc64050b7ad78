#include "pool/tether.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/wire.h"
#include "launcher/tree/dial.h"

#define FIRST_PAUSE 0.1
#define LONGEST_PAUSE 10.0
#define JOINING_SECONDS 3.0 /* in which a daemon that calls by itself has tried twice */
#define STEADY_SECONDS 2.0  /* a link that lasted so long has its pause reset */

struct tether {
    struct ev_loop *loop;
    struct tether_owner owner;
    json_t *setup;
    json_t *target;
    struct dial *dial;
    struct channel *channel;
    ev_timer timer; /* the next call, or with a channel the next look at it */
    double pause;
    double connect_time;
    double heard_time;
    char *complaint; /* why it is being hung up */
};

static void set_timer(struct tether *tether, double seconds)
{
    ev_timer_stop(tether->loop, &tether->timer);
    ev_timer_set(&tether->timer, seconds, 0);
    ev_timer_start(tether->loop, &tether->timer);
}

static void on_broken(void *context, const char *why)
{
    struct tether *tether = context;
    struct channel *channel = tether->channel;
    struct dial *dial = tether->dial;
    char *complaint = tether->complaint;
    char *words = channel && dial ? dial_explain(dial) : xstrdup("");
    struct error reason;

    error_set(&reason, "%s%s%s", why, *words ? ": " : "", words);
    if (channel && ev_now(tether->loop) - tether->connect_time > STEADY_SECONDS)
        tether->pause = FIRST_PAUSE;
    tether->channel = NULL;
    tether->dial = NULL;
    tether->complaint = NULL;
    set_timer(tether, tether->pause);
    if (!tether->target)
        ev_timer_stop(tether->loop, &tether->timer);
    tether->pause = fmin(2 * tether->pause, LONGEST_PAUSE);
    tether->owner.broken(tether->owner.context, reason.text);
    channel_destroy(channel);
    dial_destroy(dial);
    free(complaint);
    free(words);
}

static void on_frame(void *context, struct frame *frame)
{
    const struct tether *tether = context;

    if (!tether->complaint)
        tether->owner.receive(tether->owner.context, frame);
}

static void on_connected(void *context, int in, int out)
{
    struct tether *tether = context;

    tether->channel =
        channel_create(tether->loop, in, out, (struct channel_owner){on_frame, on_broken, tether});
    tether->connect_time = tether->heard_time = ev_now(tether->loop);
    set_timer(tether, 1);
    tether->owner.connected(tether->owner.context);
}

/* A remote shell that has ended shows as a closed channel, or else as silence. */
static void ignore(void *context)
{
}

static void on_timer(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct tether *tether = watcher->data;
    double patience = wire_real(tether->setup, "timeout");
    struct error why;

    if (!tether->channel && !tether->target) {
        on_broken(tether, "its daemon has not called");
    } else if (!tether->channel) {
        tether->dial =
            dial_start(loop, tether->setup, tether->target,
                       (struct dial_owner){tether, on_connected, on_broken, ignore, ignore});
    } else if (tether->complaint) {
        on_broken(tether, tether->complaint);
    } else if (channel_was_heard(tether->channel)) {
        tether->heard_time = ev_now(loop);
        set_timer(tether, 1);
    } else if (ev_now(loop) - tether->heard_time < patience) {
        set_timer(tether, 1);
    } else {
        error_set(&why, "it has been silent for %g s", patience);
        on_broken(tether, why.text);
    }
}

struct tether *tether_create(struct ev_loop *loop, json_t *setup, json_t *target,
                             struct tether_owner owner)
{
    struct tether *tether = xmalloc(sizeof *tether);

    *tether = (struct tether){loop, owner, setup, target, .pause = FIRST_PAUSE};
    ev_init(&tether->timer, on_timer);
    ev_set_priority(&tether->timer, EV_MINPRI); /* after a stall, what has arrived is read first */
    tether->timer.data = tether;
    set_timer(tether, target ? 0 : JOINING_SECONDS);
    return tether;
}

void tether_adopt(struct tether *tether, int fd)
{
    if (tether->channel)
        on_broken(tether, "a daemon has called again in its name");
    on_connected(tether, fd, fd);
}

void tether_destroy(struct tether *tether)
{
    if (!tether)
        return;
    ev_timer_stop(tether->loop, &tether->timer);
    channel_destroy(tether->channel);
    dial_destroy(tether->dial);
    json_decref(tether->setup);
    json_decref(tether->target);
    free(tether->complaint);
    free(tether);
}

struct channel *tether_channel(const struct tether *tether)
{
    return tether->channel;
}

void tether_hang_up(struct tether *tether, const char *why)
{
    if (!tether->channel || tether->complaint)
        return;
    tether->complaint = xstrdup(why);
    set_timer(tether, 0);
}
