/* How the holders of a ledger wake each other: abstract datagram sockets, since inotify takes
 * milliseconds to close. */
#pragma once

#include <ev.h>
#include <jansson.h>

struct bell;

/* NULL where it cannot be hung. */
struct bell *bell_create(struct ev_loop *loop, const char *name, void (*rung)(void *context),
                         void *context);
void bell_destroy(struct bell *bell);

/* Rings the one that each record names in its "bell". */
void bell_ring_all(const json_t *records);
