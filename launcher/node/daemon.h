/* The lasting process that serves a pool on one node: its side of launcher/pool/protocol.h.
 *
 *   musterd -- bridge -- daemon -- runner -- a batch script, or a door's command
 *
 * The daemon and the runners are subreapers, and whichever survives kills what the other has left.
 */
#pragma once

#include <jansson.h>

#include "launcher/site/charter.h"

#define DAEMON_NAME "muster-node"

struct daemon_setting {
    char *pool;
    char *node;
    char *relay;     /* its socket's name */
    double patience; /* seconds without musterd after which it leaves, if it holds nothing */
    struct charter
        *charter; /* on a cluster, where it calls musterd, and stdin leads to the warden */
};

/* Returns when it has left. It borrows the listener, which is -1 on a cluster, and the result of
 * inventory_take(). */
void daemon_run(const struct daemon_setting *setting, int listener, json_t *inventory);
