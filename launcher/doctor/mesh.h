/* Which hosts call which, and whom their failures point at. Dossiers come as an array. */
#pragma once

#include <jansson.h>

enum {
    MESH_MAX_PEERS = 6 /* that one host calls, and is called by */
};

/* Adds findings on addresses that several hosts have. Returns a new array with the "peers" of
 * each host's DOCTOR_PROBE, or null for one that takes no part. */
json_t *mesh_plan(const json_t *dossiers);

/* Adds findings from the "probes". */
void mesh_judge(const json_t *dossiers);
