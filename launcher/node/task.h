/* What a runner does at one time, from its start to its OUTCOME: the time limit, the signals, and
 * the account of all this process's descendants.
 *
 * A meter reads all of /proc or makes cgroups, so a task without a memory limit or a frequency gets
 * one only when it has run for a moment. Until then, what the kernel tells the reaper must do.
 */
#pragma once

#include "launcher/node/workplace.h"
#include "launcher/usage/reaper.h"

struct task;

/* The order is the body of a POOL_RUN or POOL_DOOR. Both arguments must outlive the task. */
struct task *task_create(const struct workplace *place, const json_t *order);

/* Kills and reaps all descendants, which may block, and frees the task. Returns a new OUTCOME. */
json_t *task_conclude(struct task *task);

/* Makes it a batch job's, before its start: it is metered, and ends with grace. It takes `notices`,
 * the job's stderr. `frequency` may be NULL. Unless `entrance` is set to -1, that is the door of
 * launcher/usage/tracker.h, for the caller to close. */
int task_prepare_batch(struct task *task, int notices, const char *frequency, int *entrance,
                       struct error *error);

/* One of these two follows task_create(). The process leads a group. */
void task_started(struct task *task, pid_t pid);
void task_fail(struct task *task, int status, const char *reason);

/* Holds a started command that has no meter of its own to the grant's memory. */
void task_limit_door(struct task *task);

/* Takes all that the reaper observes. */
void task_reaped(struct task *task, const struct remains *remains);

/* Whether it is time for task_conclude(). */
bool task_is_over(const struct task *task);

/* Sends a batch job's process group, or only its script, a signal by name or number. */
void task_signal(const struct task *task, const json_t *signal, bool script_only);

/* Ends it, with no more than so many seconds of its grace. */
void task_cancel(struct task *task, double most_grace);

/* The seconds that an order has between SIGTERM and SIGKILL. */
double task_grace(const json_t *order);

/* A new OUTCOME for work that has ended now, and whose usage nobody knows. */
json_t *task_unknown_outcome(int status, const char *reason, double start_time);
