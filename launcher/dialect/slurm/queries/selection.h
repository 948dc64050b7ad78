/* The jobs that Slurm's options choose, as the pool's FILTER. */
#pragma once

#include "launcher/dialect/slurm/queries/query.h"

enum {
    SELECTION_RECENT_SECONDS = 300 /* Slurm's MinJobAge: so long, squeue knows an ended job */
};

struct selection {
    json_t *filter;
    json_t *named;     /* the IDs that were given, in the pool's form, as keys */
    bool is_empty;     /* it asks only for states that no job has here */
    struct strv words; /* of the nearest command of Muster's own */
};

/* Reads the options "jobs", "state", "name", "partition", "hosts", "users", "me", "accounts",
 * "since" and "until", and the query's words as more IDs. `command` is Muster's nearest. Release
 * the selection even after a failure. */
int selection_read(struct selection *selection, struct query *query, const char *command);
void selection_release(struct selection *selection);

/* Whether the filter's list with this key is absent, or has the text. */
bool selection_allows(const struct selection *selection, const char *key, const char *text);

/* Whether this job or step is in the listing only because its job's `.batch` was named. */
bool selection_wants_only_batch(const struct selection *selection, const char *id);

/* Lends the chosen jobs: those that wait, then those that run, and `with_ended`, those that have
 * ended lately. */
int selection_list(const struct selection *selection, struct query *query, bool with_ended,
                   void (*take)(void *context, json_t *row), void *context);

/* Fails as Slurm does unless a job with one of the IDs waits, runs or has ended lately. */
int selection_check_ids(const struct selection *selection, struct query *query);
