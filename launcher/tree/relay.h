/* An agent's links, alive: to its parent, and to the children that the tree asks for. It passes
 * their frames and their output on, and watches them for faults.
 */
#pragma once

#include <ev.h>
#include <sys/types.h>

#include "launcher/tree/mux.h"
#include "launcher/tree/tree.h"

struct relay;

struct relay_owner {
    void *context;

    /* A frame for this agent, which may come before MESSAGE_SETUP. It is lent. */
    void (*deliver)(void *context, struct branch *from, struct frame *frame);

    /* The link to the parent is gone. */
    void (*orphaned)(void *context);

    /* relay_is_idle() may have become true. */
    void (*progressed)(void *context);
};

enum relay_parent {
    RELAY_TO_LAUNCHER,
    RELAY_TO_SHELL,
    RELAY_TO_SOCKET
};

/* Takes the descriptors. */
struct relay *relay_create(struct ev_loop *loop, int in, int out, enum relay_parent parent,
                           struct relay_owner owner);
void relay_destroy(struct relay *relay);

/* These belong to the relay. The tree exists from MESSAGE_SETUP on. */
struct tree *relay_tree(const struct relay *relay);
struct mux *relay_mux(const struct relay *relay);

/* Sends a frame to the parent, with or without a tree. */
void relay_send_up(struct relay *relay, struct frame *frame);

/* Stops calling further nodes. With `abandon` it also hangs up on the children that it has. */
void relay_wind_down(struct relay *relay, bool abandon);

/* Whether every child has finished and its remote shell has ended. */
bool relay_is_idle(const struct relay *relay);

/* Whether a process leads to other nodes, and so is no part of the job here. */
bool relay_owns(const struct relay *relay, pid_t pid);

/* Sends MESSAGE_DONE. `orphaned` follows once it has arrived. */
void relay_finish(struct relay *relay);
