/* Which nodes a job gets, and how many ranks on each. */
#pragma once

#include "pool/schedule/lease.h"

enum fit_preference {
    FIT_PACKED,       /* the first node that holds all; else few switches, and then few nodes */
    FIT_LEAST_LOADED, /* by CPU load and cores given out, for each core */
    FIT_SOONEST,      /* in an idle view: the nodes that lack least at the moment */
};

struct fit_node {
    struct node *node;
    int ranks;
    double cost;
};

/* A zeroed struct is empty. */
struct fit {
    struct fit_node *nodes; /* sorted */
    int count;
};

/* Chooses among those of the nodes that are usable. Release the fit whether it is found or not. */
bool fit_find(struct fit *fit, const struct need *need, const struct list *nodes,
              const struct view *view, enum fit_preference preference);
void fit_release(struct fit *fit);

/* A lease with the fit's nodes and ranks; see lease_create(). */
struct lease *fit_lease(const struct fit *fit, enum lease_role role, struct need *need,
                        const struct view *view);
