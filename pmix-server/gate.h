/* The loopback port through which ranks reach libpmix.
 *
 * Muster opens the port itself and lends it to libpmix, for three reasons:
 *  - libpmix believes the uid that a client claims. The gate asks the kernel who owns the other
 *    end, before libpmix reads a byte.
 *  - libpmix's clients leave Nagle's algorithm on, and lose 40 ms to a delayed acknowledgement.
 *    The gate has everything acknowledged at once.
 *  - The address is known before libpmix starts, so a job that never calls does not pay for it.
 *
 * libpmix has no interface for that, so this file stands in for listen() and accept(), for the
 * whole process. Muster's own code calls accept4(). There is one gate at most.
 */
#pragma once

#include <ev.h>
#include <stdbool.h>

#include "base/error.h"

struct gate;

/* Calls `knocked` once, when the first connection waits. */
struct gate *gate_create(struct ev_loop *loop, void (*knocked)(void *context), void *context,
                         struct error *error);
void gate_destroy(struct gate *gate);

int gate_port(const struct gate *gate);

/* The next socket that listens is replaced by the gate's. Call it just before libpmix starts.
 * Connections wait until gate_open(), so that libpmix can first be told whom to expect.
 * `failed` is called, from the loop and with the gate's context, if there are no resources for a
 * connection. */
void gate_lend(struct gate *gate, void (*failed)(void *context, const char *why));
void gate_open(struct gate *gate);

/* Whether libpmix has taken the socket. Only then is the gate in its way. */
bool gate_is_taken(const struct gate *gate);

/* Whether any connection has passed the check. It is safe on any thread. */
bool gate_has_admitted(const struct gate *gate);
