/* Who runs where, and when. It has no clock, descriptor or database: the caller reports what has
 * happened, then calls scheduler_decide(). Times are seconds since 1970.
 *
 *   order --scheduler_submit--> ticket --scheduler_decide--> lease --scheduler_release
 *
 * GRANT, POOL_NODE and the rows are those of launcher/pool/protocol.h. Every json_t that is
 * returned is a new reference, and none that is passed is taken.
 */
#pragma once

#include "alloc/demand.h"
#include "base/queue.h"
#include "pool/schedule/config.h"

struct scheduler;
struct ticket; /* a place in the queue, for any number of identical tasks */
struct lease;  /* what one running job, task or step holds */

/* What a job or a step asks for. The scheduler copies what it needs. */
struct order {
    const struct demand *demand; /* a step whose `cores` is 0 takes its job's */
    const char *partition;       /* NULL or "" for the default */
    const char *reservation;     /* NULL or "" for none */
    double time_limit;           /* 0 for the partition's, if it has one */
    int priority;                /* the highest goes first, */
    int64_t sequence;           /* then by fair share, then the lowest of these: the job's number */
    struct lease *within;       /* for a step: its job. Only `demand` and `owner` then count. */
    void *owner;                /* the caller's, for lease_owner() */
    const char *user, *account; /* for limits and fair share; NULL or "" for none */
};

/* It starts with no node and an empty configuration. Destroying it frees its tickets and leases. */
struct scheduler *scheduler_create(void);
void scheduler_destroy(struct scheduler *scheduler);

/* Takes the configuration. Running jobs stay. Jobs of a partition that is gone wait, and say so. */
void scheduler_configure(struct scheduler *scheduler, struct config *config);
/* It lasts until the next one is taken. */
const struct config *scheduler_config(const struct scheduler *scheduler);

/* The "partitions" of POOL_STATUS. */
json_t *scheduler_list_partitions(struct scheduler *scheduler);

/* Nodes. A new one is down, with unknown hardware; adding one twice does nothing. */
void scheduler_add_node(struct scheduler *scheduler, const char *name);
/* Takes in a POOL_NODE body, and adds the node if need be. A drained node stays drained. */
int scheduler_node_up(struct scheduler *scheduler, const char *name, json_t *body,
                      struct error *error);
/* These three ignore a name that they do not know. Leases on the node stay until released. */
void scheduler_node_down(struct scheduler *scheduler, const char *name, const char *why);
void scheduler_set_load(struct scheduler *scheduler, const char *name, double load);
/* A NULL `why` resumes the node. */
void scheduler_drain(struct scheduler *scheduler, const char *name, const char *why);
/* Whether any lease has a part of the node. */
bool scheduler_node_busy(struct scheduler *scheduler, const char *name);
/* The node leaves listings, partitions and reservations at once. Its leases stay until released. */
void scheduler_remove_node(struct scheduler *scheduler, const char *name);
/* An array of the rows of POOL_NODES. "partitions" is an array of names. */
json_t *scheduler_list_nodes(struct scheduler *scheduler);

/* Refuses, with the numbers, what could not run even if every node were up and idle, and an unknown
 * partition or reservation, a time limit above the partition's, and a size above a limit. While a
 * node that the order may use has never answered, its size is given the benefit of the doubt. */
int scheduler_check(struct scheduler *scheduler, const struct order *order, struct error *error);

/* Queues `count` identical tasks, without a check: what cannot run waits, and holds nobody up.
 * The ticket lasts until it is withdrawn, even when it has no task left. */
struct ticket *scheduler_submit(struct scheduler *scheduler, const struct order *order, int count);
/* Sets how many tasks wait. With 0 the ticket only keeps its rank for later. */
void scheduler_set_count(struct scheduler *scheduler, struct ticket *ticket, int count);
/* Frees the ticket; its leases stay. Accepts NULL. */
void scheduler_withdraw(struct scheduler *scheduler, struct ticket *ticket);

/* Pushes a lease onto `started` for each task or step that is to start now, and lowers its ticket's
 * count. Call it after any change, once for a batch of them. Returns the time at which to call it
 * even if nothing changes, or INFINITY. Reservations that have ended are forgotten here. */
double scheduler_decide(struct scheduler *scheduler, double now, struct queue *started);

/* Backfill is on unless this turns it off; nothing then passes a job that waits for resources. */
void scheduler_set_backfill(struct scheduler *scheduler, bool backfill);

struct explanation {
    const char *cause; /* a CAUSE */
    char *text;        /* "waiting for 4 cores, held by job 7"; the caller frees it */
};

/* For which resource a ticket waits, and who holds it. Identical tickets share the work, so it may
 * be asked for a whole listing. */
struct explanation scheduler_explain(struct scheduler *scheduler, const struct ticket *ticket,
                                     double now);
/* When its next task should start. 0 where that depends on a job without a time limit, or the
 * ticket is far down the queue. The first call after a change does the work for all. */
double scheduler_expected_start(struct scheduler *scheduler, const struct ticket *ticket,
                                double now);
/* The same for an order that is not queued. Far down the queue it is the earliest possible. */
double scheduler_estimate(struct scheduler *scheduler, const struct order *order, double now);
/* The name of the partition that an order goes to, or "" for all nodes. It lasts as long as the
 * order and the configuration. */
const char *scheduler_partition_of(struct scheduler *scheduler, const struct order *order);

/* Brings back a running job or step from its stored GRANT, before or after its nodes have answered.
 * The order's time limit is the lease's own. Nodes that are not known count as removed. */
struct lease *scheduler_restore(struct scheduler *scheduler, const struct order *order,
                                const json_t *grant, double start_time);
/* Frees the lease. Withdraw and release a job's steps first. Accepts NULL. */
void scheduler_release(struct scheduler *scheduler, struct lease *lease);

/* Fair share. A running job counts by itself; charge it just before its release. */
void scheduler_charge(struct scheduler *scheduler, const struct lease *lease, double end);
/* What charges have changed since the last call, to be stored: NULL, or an array of {"kind",
 * "name", "core_seconds", "time"}. The second brings one of those back. */
json_t *scheduler_take_usage(struct scheduler *scheduler);
void scheduler_restore_usage(struct scheduler *scheduler, const json_t *row);

void *lease_owner(const struct lease *lease);
/* Gives the ID by which explanations call it. The text is copied. */
void lease_set_id(struct lease *lease, const char *id);
/* A step that asks for no memory or no devices is shown its job's, and does not hold them. */
json_t *lease_grant(const struct lease *lease);
/* In seconds from its start, or 0: the order's or the partition's, cut to the end of its
 * reservation. The caller enforces it. */
double lease_time_limit(const struct lease *lease);

/* Takes a POOL_RESERVE body, in which a "start_time" of 0 is now, "hosts" is a list in range
 * notation or an array, and a missing name is made up. Returns the reservation's row, with a
 * "grant" as well. It is refused where a running job or another reservation is in the way. */
json_t *scheduler_reserve(struct scheduler *scheduler, const json_t *body, double now,
                          struct error *error);
/* Brings one back from that row, before or after its nodes have answered. */
void scheduler_restore_reservation(struct scheduler *scheduler, const json_t *row);
/* Refused while jobs run in it. Jobs that wait for a reservation that is gone go on waiting: the
 * caller finds them with scheduler_check(). */
int scheduler_unreserve(struct scheduler *scheduler, const char *name, struct error *error);
/* An array of the rows of POOL_RESERVATIONS. */
json_t *scheduler_list_reservations(struct scheduler *scheduler);
/* Its {"users", "groups"}, which belong to the reservation, or NULL if there is none. */
const json_t *scheduler_reserved_for(struct scheduler *scheduler, const char *name);
