/* A job's start on many nodes: the real tree and gather, over links that exist only in memory and
 * under a simulated clock. The launcher is on node 0. Ranks, and the cost of starting them, are
 * left out.
 */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct simulation_setting {
    int nodes;
    int ranks_per_node;
    size_t bytes_per_rank; /* in the fence; a node's share must be at least 8 bytes */
    double latency;        /* seconds, one way */
    double bandwidth;      /* bytes a second, into and out of each node */
    double handling;       /* seconds that a node spends on each frame it receives */
    double login;          /* seconds until a called node's agent is on the line */
    double login_gap;      /* seconds between the logins that one node begins */
};

/* Each phase begins when the one before has ended on every node. */
enum simulation_phase {
    SIMULATION_REACH, /* until the launcher has heard from every node */
    SIMULATION_START, /* until it knows that each has the job's description */
    SIMULATION_FENCE, /* until each has the data of all */
    SIMULATION_PHASES
};

struct simulation_result {
    int depth;                     /* links from node 0 to the farthest */
    int rounds[SIMULATION_PHASES]; /* the longest chain of frames that wait for each other */
    double seconds[SIMULATION_PHASES];
    size_t most_sent; /* by one agent, in all phases */
    size_t most_held; /* by one agent at a time: unsent frames, and the fence's data so far */
};

/* Fails unless every node was reached and started, and got each node's contribution once. */
int simulation_run(const struct simulation_setting *setting, struct simulation_result *result,
                   struct error *error);
