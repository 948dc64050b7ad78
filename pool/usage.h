/* Keeps what a cluster's users and accounts have used, for fair share, from one musterd to the
 * next. */
#pragma once

#include "base/error.h"
#include "pool/state.h"

int usage_load(struct pool *pool, struct error *error);

/* Writes what has changed, within the store's transaction. */
void usage_save(struct pool *pool);
