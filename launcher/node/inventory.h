/* What this node offers a pool. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* A new object with the members of POOL_NODE that never change, and "binds": whether the topology
 * is this machine's own. Devices that this process's variables hide are left out. */
json_t *inventory_take(struct error *error);
