/* The adapters of a node that answer to a --network. */
#pragma once

#include "rdma/adapters.h"
#include "rdma/network.h"

/* Plain data. It points into the adapters. */
struct rails {
    enum network_mode mode; /* never NETWORK_UNSAID */
    struct adapter **items; /* at least one; for the caller to free */
    int count;
};

/* Fails, leaving nothing to free, when no adapter can honour the words. Loopback serves only where
 * it is named or there is nothing else. */
int rails_find(struct rails *rails, const struct network *network, const struct adapters *adapters,
               struct error *error);

/* The rail that is the named adapter, or is the IP interface on it. Otherwise, or for NULL, 0. */
int rails_nearest(const struct rails *rails, const struct adapters *adapters, const char *name);
