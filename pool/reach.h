/* How musterd starts `muster node` on a node: directly, by a remote shell, or with srun. */
#pragma once

#include "base/strv.h"
#include "pool/state.h"

/* A new `reach` for the pool. Without words for a remote shell it takes the stored ones. Writes to
 * the store. */
json_t *reach_create(struct store *store, const struct strv *rsh, struct error *error);

/* A new setup of launcher/tree/dial.h, for that target. */
json_t *reach_setup(const struct pool *pool, const json_t *target);
