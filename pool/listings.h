/* POOL_QUEUE, POOL_ACCT and POOL_RECORDS, sent a page at a time, and no faster than their clients
 * read. */
#pragma once

#include "pool/client.h"
#include "pool/state.h"

struct listings *listings_create(void);
void listings_destroy(struct listings *listings);

/* Takes the call, unless it fails. */
int listings_start(struct pool *pool, struct call *call, struct error *error);

/* Answers a call with rows that are all at hand. Takes the call, and the reference to the array. */
void listings_send(struct call *call, json_t *rows);
