/* Runs a request from start to finish: the launcher's half of a job. */
#pragma once

#include "alloc/request.h"

/* Returns the job's exit status, having told the user of any failure. It forks the first agent,
 * and returns in that process and in its keeper too, with their own statuses. */
int job_run(struct request *request);
