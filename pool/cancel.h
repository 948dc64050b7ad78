/* POOL_CANCEL. */
#pragma once

#include "pool/client.h"
#include "pool/state.h"

/* Takes the call, unless it fails. */
int cancel_jobs(struct pool *pool, struct call *call, struct error *error);
