/* Work in a forked copy of the agent, so that a damaged file or a hung file system cannot harm it.
 */
#pragma once

#include <ev.h>
#include <jansson.h>
#include <stdbool.h>

struct errand;

/* Runs in the copy, and returns its result. It may write white space to `progress`. */
typedef json_t *errand_fn(void *context, int progress);

/* The copy keeps only the listed descriptors. Fails with errno. */
struct errand *errand_start(struct ev_loop *loop, errand_fn *work, void *context, const int *kept,
                            size_t kept_count);

/* Kills it, if it still runs. */
void errand_destroy(struct errand *errand);

bool errand_has_progressed(const struct errand *errand);
bool errand_is_over(const struct errand *errand);

/* A new reference, or NULL if it has not got that far. */
json_t *errand_result(const struct errand *errand);
