/* What scontrol changes. Each function takes KEY=VALUE words, up to a NULL, and returns 0, or -1
 * with the query's error. */
#pragma once

#include "launcher/dialect/slurm/queries/query.h"

int changes_update(struct query *query, char *const *words); /* drains or resumes nodes */
int changes_create(struct query *query, char *const *words); /* a reservation */
int changes_delete(struct query *query, char *const *words); /* likewise */
