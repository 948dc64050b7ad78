/* When and where a job that waits will start, if every job runs to its time limit. */
#pragma once

#include "pool/schedule/search.h"

/* Returns a lease that has begun, so that later jobs leave its resources alone; the caller ends it.
 * It is NULL if the usable nodes cannot hold the job at all. The search's view is moved. */
struct lease *plan_make(struct scheduler *scheduler, struct search *search);
