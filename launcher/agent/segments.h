/* Shared-memory files that MPI libraries remove only when they end in good order. */
#pragma once

#include <sys/types.h>

/* Removes those that a process has mapped. Call it just before killing the process. Files that
 * the program made for itself are left alone. */
void segments_remove(pid_t pid);

/* Removes those of this user that have changed since that time, and that no process has open or
 * mapped: their makers have died without warning. SIGIO must be blocked. */
void segments_remove_unused(time_t since);
