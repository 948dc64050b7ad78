/* Lets the MPI libraries' own launchers work inside an allocation. */
#pragma once

#include "base/strv.h"

/* See surroundings_complete() in launcher/pool/surroundings.h. */
void stock_export(const char *folder, struct strv *env);

/* A daemon's step marks itself with the first, until it exits. Open MPI 5 does not wait for that,
 * so the second does, briefly, when the job's command has ended. */
void stock_hold(void);
void stock_await(const char *folder);

/* Whether this process has a variable from there, and not from the user. */
bool stock_has_set(const char *name);

/* The name for this machine in Open MPI's host file. Its mpirun starts the ranks of its own machine
 * itself, outside any step, but does not take this address for that. */
#define STOCK_THIS_MACHINE "127.0.0.2"

/* What that name stands for. */
#define STOCK_NODE_VARIABLE "MUSTER_STOCK_NODE"
