/* Lets the MPI libraries' own launchers work inside an allocation. */
#pragma once

#include "base/strv.h"

/* See surroundings_complete() in launcher/pool/surroundings.h. */
void stock_export(const char *folder, struct strv *env);

/* Whether this process has a variable from there, and not from the user. */
bool stock_has_set(const char *name);

/* The name for this machine in Open MPI's host file. Its mpirun starts the ranks of its own machine
 * itself, outside any step, but does not take this address for that. */
#define STOCK_THIS_MACHINE "127.0.0.2"

/* What that name stands for. */
#define STOCK_NODE_VARIABLE "MUSTER_STOCK_NODE"
