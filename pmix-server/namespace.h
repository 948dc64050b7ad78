/* What libpmix, and through it each rank, is told about a world. */
#pragma once

#include "base/error.h"
#include "pmix-server/world.h"

/* The text of the world's network table: a query gets it, and so does PMIx_Get() while it is small.
 */
#define NAMESPACE_TABLE_KEY "muster.network.table"

/* Registers the world and its local ranks. Their files go in a new folder under `directory`. */
int namespace_register(const struct world *world, const char *directory, struct error *error);

/* A world of another job, of which only the size is known. */
void namespace_register_foreign(const char *name, int size);
