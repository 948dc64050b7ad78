/* What `scontrol show` prints. Each function takes the word after the entity, or NULL, and returns
 * an exit status, or -1 with the query's error. */
#pragma once

#include "launcher/dialect/slurm/queries/query.h"

int records_show_jobs(struct query *query, const char *ids);
int records_show_nodes(struct query *query, const char *list);
int records_show_partitions(struct query *query, const char *name);
int records_show_reservations(struct query *query, const char *name);
int records_show_config(struct query *query, const char *unused);
