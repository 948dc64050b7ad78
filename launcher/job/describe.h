/* Writes a world's description for the agents: see launcher/agent/plan.h. */
#pragma once

#include "base/rankmap.h"
#include "launcher/job/worlds.h"

/* Returns a new reference, and takes the one to `addresses`. Worlds are numbered from 1. It tells
 * the user when ranks outnumber cores. */
json_t *describe_world(const struct job *job, const struct world_order *order,
                       const struct rankmap *map, json_t *addresses, int number, int first_task);
