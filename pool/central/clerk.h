/* A child process that talks to the central database, since libpq blocks on names and on servers
 * that have hung. It is started for the first errand, and killed if one takes too long. */
#pragma once

#include <ev.h>
#include <jansson.h>

#include "pool/schedule/config.h"

struct clerk;

/* The value is lent. It is NULL for a failure, which alone has an error. */
typedef void clerk_done_fn(void *context, json_t *value, const struct error *error);

struct clerk *clerk_create(struct ev_loop *loop);
/* Errands that are left get no call. */
void clerk_destroy(struct clerk *clerk);

/* Borrows both, until the next call. The connection is made anew. `password` may be NULL. */
void clerk_configure(struct clerk *clerk, const struct config_database *settings,
                     const char *password);

/* Runs a statement that takes one JSON parameter, whose reference this takes, and gives one JSON
 * value or none. Errands are done in order, and `done` is called from the loop. Texts are those of
 * base/wire.h here, and Unicode in the database. A statement must be safe to repeat. */
void clerk_ask(struct clerk *clerk, const char *sql, json_t *parameter, clerk_done_fn *done,
               void *context);

/* The errands with this context get no call. */
void clerk_cancel(struct clerk *clerk, const void *context);
