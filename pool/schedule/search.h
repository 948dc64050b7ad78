/* Where and when a job or step may run: its terms, with their names looked up. A search lasts until
 * the nodes, the configuration or the reservations change. */
#pragma once

#include "pool/schedule/fit.h"
#include "pool/schedule/state.h"

struct search {
    struct need *need;
    struct lease *job;
    struct partition *partition;
    const struct list *nodes; /* all that it may use, up or not */
    struct list narrowed;
    enum fit_preference preference;
    double time_limit; /* 0 for none */
    double now;
    struct view view;
    struct party *parties[PARTY_KINDS];
};

/* The name of the partition that a job with these names, each of which may be NULL, goes to. */
const char *search_partition(const struct scheduler *scheduler, const char *partition,
                             const char *reservation);

/* Its view starts as soon as the reservation allows. It fails for a name that is unknown and for a
 * time limit above the partition's. Release it even then. */
int search_init(struct search *search, struct scheduler *scheduler, const struct terms *terms,
                double now, struct error *error);
void search_release(struct search *search);

/* Moves the view to a start at this time. Returns false if the reservation is over by then. */
bool search_move(struct search *search, double time);

/* The fit on the usable nodes if they were idle; see fit_find(). */
bool search_idle(const struct search *search, struct fit *fit, enum fit_preference preference);

/* A lease of the resources of a fit that was found in this view. It has not begun. */
struct lease *search_take(const struct search *search, const struct fit *fit, enum lease_role role);
