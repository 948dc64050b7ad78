/* What only an open verbs device can tell. libibverbs is loaded at the first call, not before. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum verbs_paging {
    VERBS_PAGING_NONE,
    VERBS_PAGING_EXPLICIT,
    VERBS_PAGING_IMPLICIT, /* one region may cover the whole address space */
};

struct verbs_attributes {
    int64_t region_bytes;
    int regions;
    int queue_pairs;
    enum verbs_paging paging; /* on demand */
};

int verbs_query(const char *name, struct verbs_attributes *attributes, struct error *error);

/* The largest region, in whole pages up to `bound` bytes, that this process can register now.
 * It pins that much memory for a moment. */
int64_t verbs_probe(const char *name, int64_t bound, struct error *error);
