/* The small process above each agent. Whichever of the two is killed, the other cleans up. */
#pragma once

#include "launcher/tree/relay.h"

struct keeper_setting {
    int in; /* the link to the parent */
    int out;
    enum relay_parent parent;
    const char *copy; /* a folder with a staged copy of Muster, to remove at the end; or NULL */
};

/* Leaves the caller's session and runs an agent. It forks, and returns an exit status in both
 * processes. */
int keeper_run(const struct keeper_setting *setting);
