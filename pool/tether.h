/* The link to one node's daemon, which is called again whenever it breaks or falls silent. A
 * cluster's daemons call by themselves. */
#pragma once

#include "base/channel.h"

struct tether;

/* None is called before tether_create() returns. Only `broken` may destroy the tether. */
struct tether_owner {
    void (*connected)(void *context);
    void (*receive)(void *context, struct frame *frame);
    void (*broken)(void *context, const char *why); /* also after each call that fails */
    void *context;
};

/* The setup and the target are those of launcher/tree/dial.h. It takes both references. With a
 * NULL target it waits for tether_adopt(). */
struct tether *tether_create(struct ev_loop *loop, json_t *setup, json_t *target,
                             struct tether_owner owner);
void tether_destroy(struct tether *tether);

/* Takes the socket of a daemon that has called, in place of any link that it has. */
void tether_adopt(struct tether *tether, int fd);

/* NULL while it is broken. The channel lasts until `broken` returns. */
struct channel *tether_channel(const struct tether *tether);

/* Breaks the tether from the loop, soon. */
void tether_hang_up(struct tether *tether, const char *why);
