/* The PMIx server of one job on one node. libpmix allows one in a process, and is started only
 * when a rank first calls.
 */
#pragma once

#include <ev.h>
#include <hwloc.h>

#include "base/error.h"
#include "pmix-server/exchange.h"
#include "pmix-server/world.h"

struct service;

/* Everything here must outlive the service. */
struct service_setting {
    struct ev_loop *loop;
    const struct exchange *exchange;
    hwloc_topology_t topology;
    const char *job;
    const char *host;
    int node;
    const char *directory; /* private to the job */
    const char *library;   /* the libpmix that the user has named, or NULL */
    const char *linked;    /* the one that the program is linked to, or NULL; used if it can be */
};

struct service *service_create(const struct service_setting *setting, struct error *error);
void service_destroy(struct service *service);

/* Sets what a world's ranks need to find the server, but for PMIX_RANK. */
void service_export(const struct service *service, const struct world *world, struct strv *env);

/* Every node learns of every world of the job. It must outlive the service. */
void service_add_world(struct service *service, const struct world *world);

/* Answers with what a local rank has committed, once it has. */
void service_describe(struct service *service, const char *world, int rank,
                      struct completion completion);

/* Acts on what a local rank did before it ended, and stops waiting for it. */
void service_rank_ended(struct service *service, const struct world *world, int rank);

/* Tells the local ranks that ask for such news that a rank, on any node, has failed. */
void service_announce_failure(struct service *service, const struct world *world, int rank);
