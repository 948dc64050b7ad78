/* Serves one job on one node, and relays for the nodes below it. */
#pragma once

#include <signal.h>

#include "launcher/agent/scratch.h"
#include "launcher/tree/relay.h"

/* What the kernel sends the agent when its keeper has died. */
#define AGENT_ORPHAN_SIGNAL SIGPWR

/* Takes the descriptors, and returns an exit status when the job is over. All signals must be
 * blocked, and the process must be a subreaper. */
int agent_run(int in, int out, enum relay_parent parent, const struct scratch *scratch);
