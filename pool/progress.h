/* How far any job has come, be it in memory or only stored, for those that depend on it. */
#pragma once

#include "pool/dependency.h"
#include "pool/job.h"

/* A job counts as ended once that is stored. `end`, which may be NULL, then gets a new {"id",
 * "state", "exit_status"}. Fails for a job that never was. */
int progress_look(struct pool *pool, struct id id, struct progress *progress, json_t **end,
                  struct error *error);

/* Refuses a dependency that is malformed, or names a job that never was. */
int progress_check(struct job *job, const char *dependency, struct error *error);

/* Enqueues or cancels a job, if its dependency is decided. The number is dependency_judge()'s. */
void progress_judge(struct job *job, int64_t number);

/* Does so for all that depend on this job. */
void progress_notify(struct job *job);
