/* The variables that tell a batch script, or the command of an allocation, what its job holds. */
#pragma once

#include <jansson.h>

#include "base/strv.h"

/* Set to "srun" in a job that is to find Slurm's variables too. */
#define SURROUNDINGS_DIALECT_VARIABLE "MUSTER_DIALECT"

/* Sets Muster's own, from the job's ID and its GRANT. The cluster and the partition may be NULL. */
void surroundings_describe(const char *id, const char *cluster, const char *partition,
                           const json_t *grant, struct strv *env);

/* Adds what follows from those for other launchers, on the machine where the command runs.
 * `folder` is private, and lasts as long as the command. */
void surroundings_complete(const char *folder, struct strv *env);

/* After the command: gives those launchers' steps a moment to end by themselves. */
void surroundings_settle(const char *folder);
