/* The options of a job that its steps take over, where they give none of their own: -c, binding,
 * GPUs for each rank, and the network. They travel in a variable. */
#pragma once

#include "alloc/request.h"

#define BEQUEST_VARIABLE "MUSTER_STEP_OPTIONS"

/* The variable's value for a job's request. The caller frees it. */
char *bequest_make(const struct request *job);

/* Applies this process's variable, if it has one. */
int bequest_take(struct request *step, struct error *error);

/* The cores of each slot of a job that has named no count of ranks, from its environment; else 0.
 */
int bequest_slot_cores(const struct strv *env);
