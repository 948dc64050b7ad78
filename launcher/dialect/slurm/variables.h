/* Slurm's variables, for scripts and ranks. The agent adds those that differ by rank. */
#pragma once

#include "base/strv.h"
#include "pmix-server/world.h"

/* Sets a job's, from Muster's own in `source`, which may be `env` itself. */
void slurm_variables_of_job(const struct strv *source, struct strv *env);

/* Sets a step's, and its job's where nothing has. `caller` is the launcher's environment, and
 * `pool_id` is NULL outside a pool, where `launch` is the job's name. */
void slurm_variables_of_step(const struct strv *caller, const char *pool_id, const char *launch,
                             const struct world *world, struct strv *env);

/* Brings those about the ranks of each node up to date, for Muster's steps and a real Slurm's. */
void slurm_variables_of_ranks(const struct world *world, struct strv *env);
