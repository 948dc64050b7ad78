/* muster wait */
#pragma once

#include <jansson.h>

/* Waits for the jobs of a POOL_WAIT body, which it takes, even across restarts of musterd. Names
 * those that fail, and returns the exit status of the first. */
int wait_for_jobs(json_t *body);
