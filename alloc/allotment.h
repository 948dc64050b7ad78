/* What one world's ranks get of one node. A pure function, for the agent and `muster plan` alike.
 */
#pragma once

#include "alloc/hardware.h"
#include "alloc/request.h"
#include "topo/placement.h"

/* The request and the hardware must outlive the allotment. */
struct allotment_order {
    const struct request *request;
    const struct hardware *hardware;
    const struct part *parts; /* the world's, each with its number of ranks */
    const int *ranks;         /* those on this node, rising */
    int count;
    int world_size;
    const char *const *slots;    /* by rank in the world, as alloc/hosts.h has them; or NULL */
    const struct strv *env;      /* whose variables may hide devices */
    const struct strv *withheld; /* cards that ranks run on */
    const int *load;             /* as in topo/placement.h */
    int (*device_load)(void *context, const char *name); /* may be NULL */
    void *context;
};

struct allotment {
    struct wish wish;       /* the request's, as it applies to this node; it owns nothing */
    struct devices devices; /* those on offer */
    struct placement *placement;
    int cores;      /* that the ranks have asked for, at least one each */
    int64_t memory; /* their limit; 0 for none */
};

/* An error says which resource is short. */
struct allotment *allotment_create(const struct allotment_order *order, struct error *error);
void allotment_destroy(struct allotment *allotment);

/* The cores that each of a part's ranks asks for on a host or a card; 0 for an even share. */
int allotment_cores_of(const struct request *request, const struct part *part, bool on_card);
