/* The MPI Forum's MPIR Process Acquisition Interface, by which a parallel debugger finds the ranks
 * in the launcher's memory. It is made of global variables, so there is one for the process. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Returns whether a debugger wants the ranks held until it has seen them all. */
bool mpir_expect(int size);

/* A NULL program is that of the call before. With the last rank it publishes the table, stops at
 * the breakpoint if a debugger waits there, and returns true. */
bool mpir_add(int rank, const char *host, const char *program, pid_t pid);

void mpir_forget(void);
