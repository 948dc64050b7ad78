/* A pool's nodes, partitions and reservations, with what Slurm would say of them. Each function
 * that returns JSON returns a new reference, or NULL with the query's error. */
#pragma once

#include "launcher/dialect/slurm/queries/query.h"

/* An array of the pool's rows, in which a node also has "short_state", "long_state", "flags" (as
 * scontrol writes the state), "rank" (of the state, in sinfo's order), "gres", "gres_used",
 * "used_cores" and "used_memory_bytes". */
json_t *estate_nodes(struct query *query);

/* An array, in which "time_limit" and "max_cpus_per_node" are absent where there is none. */
json_t *estate_partitions(struct query *query);

/* An array, in which each also has "duration", "state" and "node_count". */
json_t *estate_reservations(struct query *query);

bool estate_is_in(const json_t *node, const char *partition);

/* Whether the node has one of Slurm's states, or -1 if there is no such state. The node may be
 * NULL. */
int estate_has_state(const json_t *node, const char *word);
