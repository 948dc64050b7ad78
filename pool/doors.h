/* POOL_OPEN: processes that node daemons start for a holder, and that end with its job. */
#pragma once

#include "pool/client.h"
#include "pool/job.h"

struct doors *doors_create(struct pool *pool);
void doors_destroy(struct doors *doors);

/* Takes the call, unless it fails, as it does while one of the nodes is joining. */
int doors_open(struct pool *pool, struct call *call, struct error *error);

/* Takes in a node's POOL_DOOR. With NULL, the node will answer none that are outstanding. */
void doors_answer(struct doors *doors, const char *node, const json_t *answer);

/* After a restart, any node of the job may have some. */
void doors_assume(struct job *job);

/* Asks the nodes to end the job's processes. */
void doors_close(struct job *job);

/* The job has none left on this node. */
void doors_forget(struct job *job, const char *node);
