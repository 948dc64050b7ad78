/* One node's entry in a pool's GRANT: see launcher/pool/protocol.h. */
#pragma once

#include "launcher/protocol.h" /* GRANT_VARIABLE */
#include "topo/devices.h"

/* For each runtime that has any of the node's devices, sets the variables that show only those of
 * the entry. Call devices_narrow() first, with the environment in which the pool was started. */
void grant_export_devices(const json_t *entry, const struct devices *devices, struct strv *env);
