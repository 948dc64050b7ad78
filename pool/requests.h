/* Hands each request that its caller may make to the part that answers it, in its turn, and holds
 * back those that need nodes which are still joining. */
#pragma once

#include "pool/client.h"
#include "pool/state.h"
#include "pool/turns.h"

struct requests *requests_create(struct pool *pool);
void requests_destroy(struct requests *requests);

/* For every client. */
struct client_owner requests_owner(struct requests *requests);

/* These belong to the requests. */
struct people *requests_people(const struct requests *requests);
struct central *requests_central(const struct requests *requests);

/* For the rest of a request that is answered in pieces. Only a cluster's users wait for turns. */
void requests_take_turn(struct requests *requests, uid_t uid, struct turn turn);

/* Tries those that are held back again, from the loop. */
void requests_retry(struct requests *requests);

/* Reads the configuration. On failure the one in force stays. */
int requests_configure(struct pool *pool, struct error *error);
