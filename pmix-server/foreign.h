/* The ranks of other jobs that this one has connected to.
 *
 * No tree leads to them, so their data cannot be fetched on demand. Both jobs hand over all of
 * it while they connect, and every node that takes part keeps a copy.
 */
#pragma once

#include <stdbool.h>

#include "base/queue.h"
#include "pmix-server/exchange.h"

struct foreign;

typedef void foreign_describe_fn(void *context, const char *world, int rank,
                                 struct completion completion);

/* `describe` answers with what a local rank has committed. */
struct foreign *foreign_create(const struct exchange *exchange, foreign_describe_fn *describe,
                               void *context);
void foreign_destroy(struct foreign *foreign);

/* Takes part in a connect. `worlds` holds this job's, as `struct world`. */
void foreign_connect(struct foreign *foreign, const struct queue *worlds, json_t *members,
                     struct completion completion);

/* Answers with a rank's data and returns true, if there is any. */
bool foreign_recall(const struct foreign *foreign, const char *world, int rank,
                    struct completion completion);
