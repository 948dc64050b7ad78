/* What the parts of musterd share. Plain data, which manager.c sets up and takes down. */
#pragma once

#include <ev.h>
#include <jansson.h>
#include <stdbool.h>

#include "base/queue.h"

struct pool {
    struct ev_loop *loop;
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
