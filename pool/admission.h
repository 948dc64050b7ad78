/* New jobs and steps: POOL_SUBMIT and POOL_HOLD. */
#pragma once

#include "pool/client.h"
#include "pool/state.h"

/* Takes the call, unless it fails. The reply comes once the job is stored, or granted. */
int admission_take(struct pool *pool, struct call *call, struct error *error);
