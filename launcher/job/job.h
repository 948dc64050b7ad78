/* Runs a request from start to finish: the launcher's half of a job. */
#pragma once

#include "alloc/request.h"

/* Returns the job's exit status, having told the user of any failure. It forks the first agent,
 * and returns in that process and in its keeper too, with their own statuses. */
int job_run(struct request *request);

/* The same, but it only asks the request's hosts for their hardware. In the launcher it sets
 * `findings` to a new {"hosts": {NAME: KIND}, "kinds": {KIND: see alloc/hardware.h}}, which is
 * whole if the status is 0. Elsewhere it sets NULL. */
int job_survey(struct request *request, json_t **findings);
