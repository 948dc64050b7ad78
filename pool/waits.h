/* POOL_WAIT: commands that await the end of jobs. */
#pragma once

#include "pool/client.h"
#include "pool/state.h"

struct waits *waits_create(struct pool *pool);
void waits_destroy(struct waits *waits);

/* Takes the call, unless it fails. Without IDs it waits for the jobs that there are now. */
int waits_add(struct pool *pool, struct call *call, struct error *error);

/* Answers those whose jobs have ended, and drops those whose clients have gone. */
void waits_advance(struct waits *waits);
