/* What a cluster adds to launcher/pool/protocol.h.
 *
 * Commands and node daemons both call the controller, and no node relays. After the handshake, or
 * at once on its Unix socket, the controller sends a POOL_REPLY to 0: {} or {"error"}.
 *
 * POOL_OPEN may have "frequency", as for --cpu-freq.
 * POOL_RUN and POOL_DOOR have the job's "uid".
 * POOL_DOOR has "job": the job's own entry of the grant, which confines all its steps on the node;
 * "windows": how many it needs, or -1 for all; and any "frequency".
 * An entry of POOL_ENDED may have "drain": why the node must take no more jobs.
 *
 * Towards a runner, a door's grant has "windows": the numbers that it may take, and an order with a
 * frequency has "tuned": what the warden could not set, or "".
 */
#pragma once

/* The clusters that commands go to: see launcher/pool/clusters.h. A job finds its own there. */
#define SITE_CLUSTER_VARIABLE "MUSTER_CLUSTERS"
/* A job's own, whatever it makes of that variable. It is empty in a user's own pool. */
#define SITE_HOME_VARIABLE "MUSTER_CLUSTER_NAME"

enum {
    SITE_MOST_REQUEST_BYTES = 32 << 20
};

/* The longest that a job on a cluster has between SIGTERM and SIGKILL. */
#define SITE_MOST_GRACE 300.0
