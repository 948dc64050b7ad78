/* What a job, or a launch inside one, asks of a pool. Plain data that owns its members. */
#pragma once

#include "alloc/request.h"

/* What was not given is 0, or empty. */
struct demand {
    int ranks;       /* without it: ranks_per_node, or else one, on each node */
    int least_nodes; /* without these: as few as hold the ranks */
    int most_nodes;
    int ranks_per_node; /* with `ranks`, at most so many */
    int cores;          /* for each rank; without it, one, or in a step as many as its job's */
    int64_t memory;     /* on each node */
    int64_t memory_per_core;
    int gpus; /* on each node */
    int gpus_per_rank;
    int mics;                  /* on each node */
    int windows;               /* for each rank, on each adapter */
    bool dedicated;            /* all of a node's windows */
    int64_t registered_memory; /* for each rank */
    bool exclusive;            /* whole nodes */
    bool least_loaded;         /* prefer nodes by their CPU load, and not by fit */
    struct strv hosts;         /* only these; all of them, unless the counts need fewer */
    struct strv wishes;        /* as in the request, for choosing among cores and devices */
    struct strv excluded;      /* not these nodes, even if `hosts` has them */
    bool overlaps; /* a step that may use all of its job's cores, and keeps none from other steps */
};

/* Programs with different -c all count with the largest. */
void demand_from_request(struct demand *demand, const struct request *request);
void demand_release(struct demand *demand);

/* An object with the same names, which leaves out what was not given: a new reference. */
json_t *demand_to_json(const struct demand *demand);
/* Refuses numbers that are negative or past the limits. Release the demand even then. */
int demand_from_json(struct demand *demand, const json_t *object, struct error *error);
