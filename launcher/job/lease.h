/* A launch in a pool: it holds a job, or a step of the one that it runs in, and uses only that. */
#pragma once

#include "launcher/job/state.h"

/* Whether a launch from this process goes through a pool. A rank's stays on the rank's own cores,
 * unless it asks to overlap with its job or to join one.
 */
bool lease_applies(const struct request *request);

/* When the batch job around this process reaches its time limit, or 0. */
double lease_batch_end(void);

/* For any other launch: fails if the request names a part of a pool. */
int lease_refuse_options(const struct request *request, struct error *error);

/* Waits for the resources, makes them the request's hosts and counts, and has the nodes start their
 * agents. It sets variables for the agent on this machine, so call it before that is forked. */
struct lease *lease_take(struct request *request, struct error *error);

/* Takes the reference to the OUTCOME of launcher/pool/protocol.h; a forked child gives NULL. */
void lease_release(struct lease *lease, json_t *outcome);

/* From the first to the second, the job ends if the pool takes its resources away. */
void lease_watch(struct lease *lease, struct job *job);
void lease_unwatch(struct lease *lease);

/* The name of the node that this machine is, or NULL. It belongs to the lease. */
const char *lease_local_node(const struct lease *lease);

/* What a target needs besides, for a node whose agent waits; else NULL. It belongs to the lease. */
json_t *lease_door(const struct lease *lease, const char *node);
