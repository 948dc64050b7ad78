/* The FILTER of launcher/pool/protocol.h, and a walk through the stored jobs that pass it. */
#pragma once

#include "pool/id.h"
#include "pool/store.h"
#include "pool/tasks.h"

struct filter;

/* Steps pass with "steps", or where an ID names them. With `live`, only jobs that have not ended
 * do, and their rows have just "number", "task", "step" and "nodes". Otherwise a row has the
 * columns of POOL_ACCT too, and "tasks". The body may also have "owner": a uid. */
struct filter *filter_create(const json_t *body, bool live, struct error *error);
void filter_destroy(struct filter *filter);

/* The next few rows as a new array, or NULL. It may be empty before the walk is done. */
json_t *filter_read(struct filter *filter, struct store *store, struct error *error);
bool filter_is_done(const struct filter *filter);

/* For a walk through another database: the body, with the "numbers" of its IDs, which belongs to
 * the filter; and the tests of IDs and nodes that each row found with that has yet to pass. */
json_t *filter_values(const struct filter *filter);
bool filter_admits(const struct filter *filter, const json_t *row);

/* A row that may stand for several tasks is given if any ID has its number. These look closer: at
 * a single job, and at tasks, of which those that pass are moved into a new set. */
bool filter_passes(const struct filter *filter, struct id id);
struct tasks *filter_take_tasks(const struct filter *filter, int64_t number, struct tasks *tasks);

/* The ID of what passes of a row with these tasks, such as "12_[4-99]": a new string, or NULL. */
json_t *filter_name_tasks(const struct filter *filter, int64_t number, const char *tasks);
