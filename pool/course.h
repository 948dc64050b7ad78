/* How a job moves on.
 *
 *   pending --course_start--> running --course_conclude--> its steps and doors close --> ended
 *                                                                                    \-> pending
 * No call here frees a job: the journal does, once its end is stored.
 */
#pragma once

#include "pool/job.h"

/* Gives the job to the scheduler, or has it wait for its dependency. */
void course_admit(struct job *job);
void course_enqueue(struct job *job);

/* Starts the lease's job, or the next task of its array. */
void course_start(struct lease *lease);

/* Tells those who wait for the job's present state, which has just been stored. */
void course_announce(struct job *job);

/* Makes the job end as `fate` says. One that runs is asked to, and may take its time. Of an
 * array, it cancels the tasks that wait. */
void course_stop(struct job *job, enum job_state fate, const char *reason);

/* The same where nobody is left to ask. */
void course_abandon(struct job *job, enum job_state fate, const char *reason);

/* Cancels these tasks, which it takes, and which have been taken out of the array's. */
void course_cancel_tasks(struct job *array, struct tasks *tasks, const char *reason);

/* Its script or its holder is done. Only the first outcome counts; it may be NULL. */
void course_conclude(struct job *job, const json_t *outcome);

/* Ends a job that has concluded, if nothing of it is left. */
void course_advance(struct job *job);

/* Why a pending job waits. */
struct explanation course_explain(const struct job *job);
