/* What libpmix, and through it each rank, is told about a world. */
#pragma once

#include "base/error.h"
#include "pmix-server/world.h"

/* Registers the world and its local ranks. Their files go in a new folder under `directory`. */
int namespace_register(const struct world *world, const char *directory, struct error *error);

/* A world of another job, of which only the size is known. */
void namespace_register_foreign(const char *name, int size);
