/* How an agent that a site's launcher has started waits for its parent: see tree/roll.h. */
#pragma once

#include "base/error.h"

/* Announces a port, on stdout or as a file in `folder`, and returns the first connection that
 * brings the key. It blocks, and gives up when the job does. A NULL name is Slurm's for the node.
 */
int doorway_wait(const char *name, const char *folder, struct error *error);
