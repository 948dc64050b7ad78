/* What the parts of musterd share. Plain data, which manager.c sets up and takes down. */
#pragma once

#include <ev.h>
#include <jansson.h>
#include <stdbool.h>

#include "base/queue.h"

struct pool {
    struct ev_loop *loop;
    const char *cluster;           /* its name; NULL for a user's own pool */
    const struct charter *charter; /* the cluster's, with the path of its file */
    char *id;
    double since;
    double node_timeout;
    json_t *reach; /* {"agent", "rsh", "srun"}: how node daemons are started */
    struct folder *folder;
    struct store *store;
    struct scheduler *scheduler;
    struct journal *journal;
    struct jobs *jobs;
    struct members *members;
    struct holders *holders;
    struct doors *doors;
    struct waits *waits;
    struct listings *listings;
    struct bookings *bookings;
    struct requests *requests;
    struct closing *closing;
};
