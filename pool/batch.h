/* Batch jobs on their nodes, and what a node's loss or return means for any job. */
#pragma once

#include "pool/job.h"

/* Has the job's first node run it. If that is down, its return does. */
void batch_send(struct job *job);

/* Sends a signal, by its name, or with NULL ends the script. */
void batch_signal(struct job *job, json_t *signal, bool script_only);

/* Takes in the "ended" of a POOL_ENDED. */
void batch_collect(struct pool *pool, const char *node, const json_t *ended);

/* Compares a POOL_NODE with what should run there. A daemon that `is_new` has lost all else. */
void batch_reconcile(struct pool *pool, const char *node, const json_t *report, bool is_new);

/* Fails the jobs that have a part of the node. */
void batch_lose_node(struct pool *pool, const char *node);
