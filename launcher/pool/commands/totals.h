/* Sums of accounting rows, for each distinct value of some of their members. */
#pragma once

#include <jansson.h>

#include "base/strv.h"

struct totals;

/* Borrows the names of those members. */
struct totals *totals_create(const struct strv *keys);
void totals_add(struct totals *totals, const json_t *job);

/* Frees the totals, and returns a new array: the groups in order, and last one in which each key is
 * "all". A row has the keys, and {"jobs", "elapsed_seconds", "core_seconds", "cpu_seconds",
 * "peak_memory_bytes": the largest, "energy_joules", "jobs_with_energy"}. What no job knows is
 * null. */
json_t *totals_finish(struct totals *totals);
