/* A PMI-1 or PMI-2 spawn command, turned into the exchange's request. */
#pragma once

#include <jansson.h>

/* Returns a new reference, without the rank that asks. */
json_t *pmi_spawn_request(int version, const json_t *message);
