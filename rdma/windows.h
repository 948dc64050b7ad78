/* Choosing a world's windows on one node, all or none. It is pure, to run under the ledger's lock.
 *
 * A job that is told "busy" by one node must give up what it took on the others before it waits,
 * or else take its nodes in a fixed order. Otherwise two jobs can wait for each other.
 */
#pragma once

#include <jansson.h>

#include "rdma/adapters.h"
#include "rdma/network.h"

struct windows_rank {
    int number;
    const char *nearest; /* an adapter's name, or NULL */
};

struct windows_setting {
    const struct network *network;
    const struct adapters *adapters;  /* with the IP interfaces */
    const struct windows_rank *ranks; /* at least one, in rising order */
    int rank_count;
    int64_t key;
    const json_t *others;  /* the other launches' entries (claims.h), or NULL */
    const json_t *own;     /* the claims of this launch's earlier worlds, or NULL */
    const json_t *granted; /* on a cluster, the only numbers that it may take; else NULL */
};

struct window {
    struct adapter *adapter;
    int rank;
    int number;
};

/* Plain data. It points into the network and the adapters, which must outlive it. */
struct windows {
    const struct network *network;
    enum network_mode mode; /* never NETWORK_UNSAID */
    int rank_count;
    int per_rank;
    struct window *items; /* by local rank, then in table order: adapter, protocol, instance */
    json_t *claims;       /* for this launch's entry, under CLAIMS_MEMBER */
};

enum windows_outcome {
    WINDOWS_TAKEN,
    WINDOWS_BUSY,       /* it will fit when the jobs that `why` names have ended */
    WINDOWS_IMPOSSIBLE, /* it never will */
};

/* Sets `taken`, to NULL unless that is the outcome. `why` does not name the host. */
enum windows_outcome windows_choose(const struct windows_setting *setting, struct windows **taken,
                                    struct error *why);
void windows_destroy(struct windows *windows);
