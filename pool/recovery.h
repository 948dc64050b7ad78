/* Takes up the stored jobs that have not ended, where the last musterd left them. */
#pragma once

#include "base/error.h"
#include "pool/state.h"

/* The nodes and the reservations must be loaded. */
int recovery_run(struct pool *pool, struct error *error);
