/* One node's resources over time. A job's part of a node is a node too, to the job's steps. */
#pragma once

#include <sys/queue.h>

#include "pool/schedule/kind.h"

struct lease;

/* What one lease has of one node. */
struct share {
    struct lease *lease;
    struct node *node;
    int ranks;
    struct stock stock; /* empty while the node's hardware is unknown */
    json_t *entry;      /* of the GRANT; NULL for a plan */
    struct node *inner; /* once the job has had a step */
    LIST_ENTRY(share) link;
};

LIST_HEAD(shares, share);

struct node {
    char *name;
    int index;               /* the order of joining, in which lists of nodes are sorted */
    const struct kind *kind; /* NULL until it has answered */
    struct stock total;
    struct stock free; /* of running jobs */
    int free_cores;
    struct shares running;
    struct shares booked;    /* by reservations and plans */
    struct share *outer;     /* what an inner node stands for */
    bool borrows[RESOURCES]; /* what its job has none of, so that each step takes it from the
                                machine */

    /* The rest is not for inner nodes. */

    bool up, removed;
    char *down_why, *drain_why; /* it is drained if it has the second */
    char *relay;
    int64_t memlock; /* what one rank can register; 0 or less for no limit */
    double load;
    int switch_number; /* from 1; 0 for none */
    int room;          /* for plan.c: 1 more than the ranks that fit, or else 0 */
};

/* On whose behalf, and for when, nodes are looked at. */
struct view {
    double from, until;
    bool present;                    /* `from` is now, so that even overdue jobs count */
    bool idle;                       /* as if nothing were held */
    const struct lease *reservation; /* to stay inside of, or NULL */
    const char *partition;
    int cap; /* the partition's, or 0 */
};

struct node *node_create(const char *name, int index);
void node_destroy(struct node *node);

/* A list_order. */
int node_compare(const void *a, const void *b);

/* The node itself, or the one that it is a part of. */
const struct node *node_machine(const struct node *node);
/* Whether anything may start there. */
bool node_usable(const struct node *node);

/* Enters a share in its node, and takes it out. */
void node_attach(struct share *share);
void node_detach(struct share *share);

/* Works out what is free, after the total or the shares' stocks have changed. Those stocks must
 * lack what their steps have borrowed, which it adds. */
void node_recount(struct node *node);

/* What is free for the whole of the view's time. The hardware must be known. */
void node_vacancy(const struct node *node, const struct view *view, struct stock *vacancy);
