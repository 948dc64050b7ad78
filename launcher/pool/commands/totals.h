/* Sums of accounting rows: an array with a row for each state, and last one for "all". Each is
 * {"state", "jobs", "elapsed_seconds", "core_seconds", "cpu_seconds", "peak_memory_bytes": the
 * largest, "energy_joules", "jobs_with_energy"}. What no job knows is null. */
#pragma once

#include <jansson.h>

/* A new reference. */
json_t *totals_create(void);
void totals_add(json_t *totals, const json_t *job);
