/* How a pool stops: its running jobs end, then its node daemons, then the loop. Batch jobs that
 * wait stay stored for the next start. */
#pragma once

#include "pool/client.h"
#include "pool/state.h"

struct closing *closing_create(struct pool *pool);

/* Answers those who asked, so it comes when the folder is free for the next pool. */
void closing_destroy(struct closing *closing);

/* POOL_STOP. Takes the call, unless it fails. */
int closing_ask(struct pool *pool, struct call *call, struct error *error);

/* Cancels what runs. */
void closing_begin(struct closing *closing);

/* Goes on as far as it can, after the journal's round. */
void closing_advance(struct closing *closing);

bool closing_has_begun(const struct closing *closing);
bool closing_is_done(const struct closing *closing);
