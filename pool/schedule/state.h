/* The inside of a scheduler, for the files of this folder. */
#pragma once

#include "pool/schedule/backlog.h"
#include "pool/schedule/cluster.h"

enum {
    /* How many lines at the front of the queue every pass looks at, and how many behind them. */
    SCHEDULER_DEPTH = 200,
    /* For how many tasks a start is foreseen. */
    SCHEDULER_FORESIGHT = 50,
};

/* Answers that hold until anything changes. */
struct outlook {
    bool foreseen;
    struct {
        const struct ticket *ticket;
        double start;
    } starts[SCHEDULER_FORESIGHT];
    struct explanation reasons[SCHEDULER_DEPTH]; /* by the line's place in the queue */
};

struct scheduler {
    struct cluster *cluster;
    struct backlog backlog;
    struct list leases;       /* of jobs, reservations and plans, by their end */
    struct list reservations; /* by name */
    struct list stirred;      /* jobs whose steps may be able to start, as `leases` is sorted */
    bool backfill;
    struct outlook *outlook; /* NULL until it is asked for */

    struct parties parties;
    uint64_t ranking; /* how many there have been */
    double ranked;    /* when the last was */

    uint64_t pass;
    size_t cursor;    /* where the look at the rest of the queue goes on */
    size_t unvisited; /* how many lines that has still to see since the last change */
};

/* To be called for whatever may let a job start, or alter why it does not. */
void state_changed(struct scheduler *scheduler);

/* Attaches a lease and keeps it until state_end(), which frees it. */
void state_begin(struct scheduler *scheduler, struct lease *lease);
void state_end(struct scheduler *scheduler, struct lease *lease);

/* Notes that some of a job's steps may be able to start. */
void state_stir(struct scheduler *scheduler, struct lease *job);

/* A lease from a stored GRANT, not yet begun. */
struct lease *state_read_grant(struct scheduler *scheduler, enum lease_role role,
                               const struct terms *terms, const struct view *view,
                               const json_t *grant);

/* A list_order, and a look-up that gives NULL for none. */
int state_compare_reservations(const void *a, const void *b);
struct lease *state_reservation(const struct scheduler *scheduler, const char *name);
