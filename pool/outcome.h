/* Arithmetic on the OUTCOME of launcher/pool/protocol.h. */
#pragma once

#include "pool/job.h"

/* A new object with those members of another's that have the right types. */
json_t *outcome_check(const json_t *told);

/* How a job with this outcome has ended. */
enum job_state outcome_state(const json_t *outcome);

/* Adds a step's use to a total. What ran "nested" below the job's script is counted there. */
void outcome_add(json_t *total, const json_t *step);

/* An array's "state" and "exit_status" become this task's, if its end is the worst so far. */
void outcome_keep_worst(json_t *array, enum job_state state, const json_t *task);

/* What a command that has waited for a job exits with, even if the job never ran. */
int outcome_exit_status(enum job_state state, const json_t *outcome);
