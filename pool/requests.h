/* Hands each request to the part that answers it, and holds back those that need nodes which are
 * still joining. */
#pragma once

#include "pool/client.h"
#include "pool/state.h"

struct requests *requests_create(struct pool *pool);
void requests_destroy(struct requests *requests);

/* For every client. */
struct client_owner requests_owner(struct requests *requests);

/* Tries those that are held back again, from the loop. */
void requests_retry(struct requests *requests);

/* Reads the configuration. On failure the one in force stays. */
int requests_configure(struct pool *pool, struct error *error);
