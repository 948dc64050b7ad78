/* The CPUs of a node while they are dealt out. Private to this folder.
 *
 * deal.c decides how many units each rank takes from each domain; split.c, which ones.
 */
#pragma once

#include "topo/seating.h"

/* What a rank counts in: a core, or a hardware thread where cores run short or the user says so. */
struct unit {
    const struct offer_core *core;
    int first, threads; /* its run of the offer's `cpus` */
    int domain;
    int load;
    long long cost; /* by load, then first threads before siblings, then fast before slow */
    int owner;      /* a rank, or -1 */
    bool claimed;
};

/* The units of one NUMA node, or of its part in one socket where sockets matter. */
struct domain {
    hwloc_obj_t home, package;
    struct unit **units; /* in the topology's order */
    int size;
    int cheap; /* units that cost less than the dearest that the job needs */
    int fair;  /* units that cost no more than that one */
    int idle;  /* units that have no more load than that one */
    int used;
    int socket;  /* the first domain of its package, */
    int ranks;   /* which counts the package's ranks here */
    int ordinal; /* among its package's domains */
    bool favoured;
};

/* Some of a rank's units. A rank that borrows has one piece of one unit. */
struct piece {
    int rank, domain, count;
    bool borrows;
};

/* For qsort() of pointers into one array of units: cheapest first, and else in order. */
int split_compare_units(const void *a, const void *b);

/* Sets `owner` and `claimed` in a domain's units. The pieces stand in the order of their ranks. */
void split_domain(const struct domain *domain, const struct piece *pieces, int count);
