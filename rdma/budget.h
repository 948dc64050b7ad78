/* The registered memory that a launch grants to each of its ranks on this node. */
#pragma once

#include "rdma/adapters.h"
#include "rdma/registration.h"

/* Plain data with nothing to free. A zeroed struct is that of a node without RDMA. */
struct budget {
    bool applies;
    int64_t rank_bytes; /* on the adapter that allows least */
    bool caps_caches;
    int64_t table_bytes;  /* that adapter's, for all jobs together */
    struct error warning; /* for the user, with the fix but without the host; empty for none */
};

/* `reserve` is --reg-mem, or 0. It fails, with the fix but without the host, when a rank cannot
 * have that much. Adapters whose ports are all down do not count; with no other, it reads no
 * file. */
int budget_compute(struct budget *budget, const struct adapters *adapters,
                   const struct registration_job *job, int64_t reserve, struct error *error);

/* Sets MUSTER_REG_BYTES, and the caps on registration caches that the user has not set. What an
 * enclosing job had set is removed. */
void budget_export(const struct budget *budget, struct strv *env);
