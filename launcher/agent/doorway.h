/* How an agent that a site's launcher has started waits for its parent: see tree/roll.h. */
#pragma once

#include "base/error.h"

enum {
    DOORWAY_KEY_DIGITS = 32
};

/* Listens on every address of both families, or of IPv4 where the kernel has no other. */
int doorway_open(int *port, struct error *error);

/* For a probe that carries nothing else: the next waiting connection if it has brought the key, and
 * else -1. It does not block. */
int doorway_admit(int listener, const char *key);

/* Announces a port, on stdout or as a file in `folder`, and returns the first connection that
 * proves to know the key, with its seal attached. It blocks, and gives up when the job does. A NULL
 * name is Slurm's for the node.
 */
int doorway_wait(const char *name, const char *folder, struct error *error);
