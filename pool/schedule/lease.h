/* Shares of nodes for a span of time: those of a running job or step, of a reservation, or of the
 * plan for a job that waits. */
#pragma once

#include "pool/schedule/list.h"
#include "pool/schedule/need.h"
#include "pool/schedule/party.h"

enum lease_role {
    LEASE_RUNNING,
    LEASE_RESERVED,
    LEASE_PLANNED
};

struct lease {
    enum lease_role role;
    struct need *need;
    double begin, end; /* the end may be INFINITY */
    double time_limit;
    bool certain;    /* a plan whose beginning depends on no job without a time limit */
    char *id;        /* or a reservation's name; may be NULL */
    char *partition; /* "" for none */
    char *reservation;
    void *owner;
    struct share *shares;
    int count;

    struct party *parties[PARTY_KINDS]; /* of a running job; each may be NULL */
    int64_t size[CONFIG_LIMITS];        /* as they were told */
    json_t *allowed;                    /* of a reservation: {"users", "groups"} */

    struct lease *job; /* of a step */
    struct list nodes; /* on which a job's steps, or a reservation's jobs, run; sorted */
    struct list lines; /* of a job's waiting steps, as backlog.h keeps them */
};

/* It has `count` shares, which the caller gives their nodes and ranks, and must then attach. */
struct lease *lease_create(enum lease_role role, struct need *need, const struct view *view,
                           int count);
/* Detaches the shares. */
void lease_destroy(struct lease *lease);

/* A list_order: by their end. */
int lease_compare(const void *a, const void *b);

/* Enters the shares, with their stocks, in their nodes. */
void lease_attach(struct lease *lease);

/* Gives a share its stock from a stored entry of a GRANT, as far as its node is known. */
void lease_read_entry(struct share *share, const json_t *entry);

/* Does that again for all of a node's shares, whose hardware is new. */
void lease_reread(struct node *node);

/* The job's shares as nodes. They last as long as the job. */
const struct list *lease_inner_nodes(struct lease *job);
