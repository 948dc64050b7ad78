/* What keeps the daemon of a cluster's node connected: it calls the controller whenever there is no
 * link, and watches the warden. */
#pragma once

#include "launcher/node/callers.h"
#include "launcher/node/daemon.h"

struct uplink;

/* The warden's socket is stdin. When that closes, this process gets SIGTERM. */
struct uplink *uplink_create(struct ev_loop *loop, const struct daemon_setting *setting,
                             struct callers *callers);
void uplink_destroy(struct uplink *uplink);
