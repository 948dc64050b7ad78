/* The small process above each agent. Whichever of the two is killed, the other cleans up. */
#pragma once

#include "launcher/agent/scratch.h"
#include "launcher/tree/relay.h"

/* What runs below a keeper, under the contract of agent_run(). */
typedef int keeper_ward_fn(int in, int out, enum relay_parent parent,
                           const struct scratch *scratch);

struct keeper_setting {
    int in; /* the link to the parent */
    int out;
    enum relay_parent parent;
    const char *copy;     /* a folder with a staged copy of Muster, to remove at the end; or NULL */
    keeper_ward_fn *ward; /* NULL for an agent */
};

/* Leaves the caller's session and runs an agent. It forks, and returns an exit status in both
 * processes. */
int keeper_run(const struct keeper_setting *setting);
