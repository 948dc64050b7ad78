/* New jobs and steps: POOL_SUBMIT, POOL_HOLD and POOL_ESTIMATE. */
#pragma once

#include "pool/client.h"
#include "pool/state.h"

/* Takes the call, unless it fails. The reply comes once the job is stored, or granted. */
int admission_take(struct pool *pool, struct call *call, struct error *error);

/* Likewise. It makes the same checks, and leaves no job. */
int admission_estimate(struct pool *pool, struct call *call, struct error *error);
