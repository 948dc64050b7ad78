/* What POE calls a job's partition: its tasks, their nodes, and what they get there. */
#pragma once

#include "launcher/dialect/poe/settings.h"

struct partition_size {
    int tasks; /* 0 for as many as the job around it has */
    int cores; /* for each, or 0 */
};

/* Puts it on a line for `muster run` or `alloc`, but for the two counts. */
int poe_partition_describe(const struct poe_settings *settings, struct line *line,
                           struct partition_size *size, struct error *error);

/* Whether the nodes would come from a pool, in a job of their own. */
bool poe_partition_needs_pool(void);
