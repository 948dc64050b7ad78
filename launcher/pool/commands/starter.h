/* Starting musterd, and waiting until its nodes have joined. */
#pragma once

#include "alloc/request.h"

/* Makes the folder for its owner alone, or checks that it is so. */
int starter_make_folder(const char *folder, struct error *error);

/* Starts a lasting musterd on the request's hosts, with its remote shell. */
int starter_run(const char *folder, const struct request *request, struct error *error);

/* The same for a private pool, in a folder that it makes, and waits for its nodes. POOL_VARIABLE
 * must name that folder. The pool ends when the returned descriptor is closed. */
int starter_run_private(const char *folder, const struct request *request, struct error *error);

/* Waits until no node of the pool is still joining, and names those that are late or down. Fails
 * if none is up. */
int starter_await_nodes(struct error *error);
