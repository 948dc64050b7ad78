/* A host's end of the test of connections: a port that answers only to its key, and calls to the
 * ports of others. */
#pragma once

#include <ev.h>
#include <jansson.h>

struct prober;

/* Puts "port" and "key" in the dossier, or else a finding. */
struct prober *prober_create(struct ev_loop *loop, json_t *dossier);
void prober_destroy(struct prober *prober);

/* Calls the peers of a DOCTOR_PROBE, once. `done` is lent the "probes" later. */
void prober_call(struct prober *prober, const json_t *order,
                 void (*done)(void *context, json_t *probes), void *context);
