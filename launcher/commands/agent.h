/* The command line of a process that is started on a node as an agent is. */
#pragma once

#include "launcher/agent/keeper.h"

/* Takes the link to the parent, greets it, and runs the ward below a keeper. Returns an exit
 * status. */
int agent_command_serve(keeper_ward_fn *ward, int argc, char **argv);
