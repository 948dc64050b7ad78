/* A node daemon's runners: it starts them as they are needed, and lets idle ones go. When one is
 * killed, this process kills and removes what it has left. The reaper must be open. */
#pragma once

#include <ev.h>
#include <stdbool.h>

#include "base/frame.h"
#include "launcher/node/daemon.h"

struct staff;

/* On a cluster, where runners start. There they are their users', so nothing that one says is taken
 * for more than its own work, and one that does not end that in time is given up. */
struct room {
    int (*start)(struct room *room, struct error *error); /* returns the link to a new runner */
    json_t *devices;                                      /* as they are seen there */
};

/* All is lent. Both may be called from staff_assign(). */
struct staff_owner {
    /* Unless it `is_clean`, the runner has not seen all of its processes go. */
    void (*ended)(void *context, struct frame *order, json_t *outcome, bool is_clean);
    void (*answered)(void *context, json_t *answer); /* to a POOL_DOOR */
    void *context;
};

struct staff *staff_create(struct ev_loop *loop, const struct daemon_setting *daemon,
                           const json_t *inventory, struct staff_owner owner);

/* Kills all descendants. No callback follows. */
void staff_destroy(struct staff *staff);

/* Gives a runner a POOL_RUN with its POOL_STORE, or a POOL_DOOR with NULL. The room is NULL in a
 * user's pool, and else lasts until staff_vacate(). */
void staff_assign(struct staff *staff, struct frame *order, struct frame *script,
                  struct room *room);

/* Reports an order as ended that no runner has had. Takes the reference to the outcome. */
void staff_refuse(struct staff *staff, struct frame *order, json_t *outcome);

/* The first ends the work in a room, and the second gives up its runners at once. */
void staff_dismiss(struct staff *staff, const struct room *room);
void staff_vacate(struct staff *staff, const struct room *room);

/* Whether an ID is that one or a step of it, and whether a POOL_KILL is more than a signal. */
bool staff_id_covers(const char *id, const char *other);
bool staff_kill_ends(const json_t *kill);

/* Passes a POOL_KILL to those that serve its ID, or a step of it. */
void staff_kill(struct staff *staff, struct frame *kill);
bool staff_serves(const struct staff *staff, const char *id);

/* Ends all work with little grace, and lets each runner go. */
void staff_hurry(struct staff *staff);
bool staff_is_gone(const struct staff *staff);

/* Doors that have not answered yet never will. */
void staff_forget_asks(struct staff *staff);

/* A door's attempt is 0. */
bool staff_runs(const struct staff *staff, const char *id, int attempt);

/* The "running" of POOL_NODE, as a new reference. */
json_t *staff_list(const struct staff *staff);
