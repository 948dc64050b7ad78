/* Which of several clusters has the jobs that a command names. Each numbers its own, so there an ID
 * means a job of the caller's, or of the FILTER's users, and must not fit on two. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"

/* It is lent the FILTER. */
typedef int whereabouts_fn(void *context, json_t *filter, struct error *error);

/* Calls `act` for each cluster that has such jobs in its queue, with their "ids", or just once if
 * the choice is not of several. `with_ended`, it looks in the accounts, and every ID must be found.
 * It fails as clusters_each() does. */
int whereabouts_each(json_t *filter, bool with_ended, whereabouts_fn *act, void *context,
                     struct error *error);
