/* Notices that the other end of a link between machines has gone silent. */
#pragma once

#include "base/channel.h"

struct pulse;

struct pulse_owner {
    void (*warn)(void *context,
                 double seconds); /* and with 0 once it is heard again; may be NULL */
    void (*dead)(void *context, const char *why); /* may destroy the pulse */
    void *context;
};

/* Sends beats, and expects to hear something within `timeout` seconds. */
struct pulse *pulse_create(struct ev_loop *loop, struct channel *channel, double timeout,
                           struct pulse_owner owner);
void pulse_destroy(struct pulse *pulse);
