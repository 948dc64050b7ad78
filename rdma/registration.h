/* How much memory a rank can register on one adapter: a pure calculation, and advice. */
#pragma once

#include "rdma/allowance.h"
#include "rdma/capacity.h"

/* Open MPI over UCX registers 38 MiB in one piece as it starts, and hangs when that fails. */
#define REGISTRATION_FOR_MPI (INT64_C(64) << 20)

/* Where terms are equal, the first binds. */
enum registration_term {
    REGISTRATION_TABLE,
    REGISTRATION_MEMLOCK,
    REGISTRATION_MEMORY,
    REGISTRATION_TERMS
};

/* What a job, or a world that it has spawned, has on one node. */
struct registration_job {
    int ranks;
    int cores;      /* that these ranks hold, */
    int node_cores; /* of so many, in any one unit; 0 when they have the whole node */
    int64_t memory; /* the job's own limit for these ranks, or 0 when it set none */
};

struct registration {
    /* What it was worked out from. */
    struct allowance allowance;
    struct capacity capacity;

    int64_t table_bytes;
    int64_t terms[REGISTRATION_TERMS]; /* for each rank; the table's term is its share */
    int64_t rank_bytes;
    enum registration_term limited_by;
};

struct registration registration_compute(const struct allowance *allowance,
                                         const struct capacity *capacity,
                                         const struct registration_job *job);

/* "table", "memlock" or "memory". */
const char *registration_term_name(enum registration_term term);

/* The caller frees these three. The first says what would lift a term. */
char *registration_advice(const struct registration *limits, enum registration_term term);

/* A sentence on each term that is below `wanted` bytes, with its advice. */
char *registration_shortfall(const struct registration *limits, int64_t wanted);

/* Says that a rank has too little for MPI, or that the table maps under 3/4 of the RAM, and gives
 * the fix. NULL when neither is so. */
char *registration_warning(const struct registration *limits, const char *adapter);
