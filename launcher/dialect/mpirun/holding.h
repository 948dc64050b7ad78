/* What the pool's job around this process holds, as its variables tell. */
#pragma once

#include "base/strv.h"

struct holding {
    struct strv nodes;
    int *ranks; /* for which each has slots */
    int *cores;
    bool has_spare_slots; /* more than the ranks of the job's own shape */
};

/* Returns whether there is such a job. Release it in either case. */
bool holding_read(struct holding *holding, const struct strv *env);
bool holding_read_own(struct holding *holding);
void holding_release(struct holding *holding);

/* The index of a node, or -1. */
int holding_find(const struct holding *holding, const char *name);
