/* A node daemon's runners: it starts them as they are needed, and lets idle ones go. When one is
 * killed, this process kills and removes what it has left. The reaper must be open. */
#pragma once

#include <ev.h>
#include <stdbool.h>

#include "base/frame.h"
#include "launcher/node/daemon.h"

struct staff;

/* The JSON is lent. A door's attempt is 0. Both may be called from staff_assign(). */
struct staff_owner {
    void (*ended)(void *context, const char *id, int attempt, json_t *outcome);
    void (*answered)(void *context, json_t *answer); /* to a POOL_DOOR */
    void *context;
};

struct staff *staff_create(struct ev_loop *loop, const struct daemon_setting *daemon,
                           const json_t *inventory, struct staff_owner owner);

/* Kills all descendants. No callback follows. */
void staff_destroy(struct staff *staff);

/* Gives a runner a POOL_RUN with its POOL_STORE, or a POOL_DOOR with NULL. */
void staff_assign(struct staff *staff, struct frame *order, struct frame *script);

/* Passes a POOL_KILL to those that serve its ID, or a step of it. */
void staff_kill(struct staff *staff, struct frame *kill);
bool staff_serves(const struct staff *staff, const char *id);

/* Ends all work with little grace, and lets each runner go. */
void staff_hurry(struct staff *staff);
bool staff_is_gone(const struct staff *staff);

/* Doors that have not answered yet never will. */
void staff_forget_asks(struct staff *staff);

bool staff_runs(const struct staff *staff, const char *id, int attempt);

/* The "running" of POOL_NODE, as a new reference. */
json_t *staff_list(const struct staff *staff);
