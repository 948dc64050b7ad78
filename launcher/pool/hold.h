/* Resources that a command holds in a pool while it runs: a job, or inside one, a step. */
#pragma once

#include <ev.h>

#include "alloc/demand.h"

struct hold;

/* Narrows the choice of clusters: to where the demand would start first, or inside a job, to the
 * job's own. */
int hold_choose(const struct request *request, const struct demand *demand, struct error *error);

/* Blocks until the demand is granted, and says on stderr what it waits for. The request gives the
 * name, partition, reservation, priority, time limit and `immediate`. It calls hold_choose(). */
struct hold *hold_take(const struct request *request, const struct demand *demand,
                       struct error *error);

/* Gives the resources back, or leaves word for a musterd that is down. Takes the reference to the
 * OUTCOME. With NULL it only frees, as a forked child must. Call hold_unwatch() first. */
void hold_release(struct hold *hold, json_t *outcome);

/* The ID and the GRANT of protocol.h. They belong to the hold. */
const char *hold_id(const struct hold *hold);
const json_t *hold_grant(const struct hold *hold);
/* The name of the cluster, or NULL for a user's own pool. */
const char *hold_cluster(const struct hold *hold);
/* The job's, or NULL. */
const char *hold_partition(const struct hold *hold);
/* In seconds from the grant; 0 for none. */
double hold_time_limit(const struct hold *hold);

/* Starts `muster COMMAND --listen` on these nodes of the grant. Returns a new object that has, for
 * each by name, the "address", "port" and "key" of a target for launcher/tree/dial.h. */
json_t *hold_open(struct hold *hold, const struct strv *nodes, const char *command,
                  struct error *error);

/* Listens on a loop, and comes back after musterd has been restarted. `revoked` is called at most
 * once, with "cancelled", "timeout" or a sentence. */
void hold_watch(struct hold *hold, struct ev_loop *loop,
                void (*revoked)(void *context, const char *reason), void *context);
/* Who takes the signals of `muster cancel --signal`, with the same context; else this process. */
void hold_pass_signals(struct hold *hold, void (*signalled)(void *context, int number));
void hold_unwatch(struct hold *hold);
