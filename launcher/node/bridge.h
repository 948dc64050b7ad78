/* The process that musterd starts on a node. It joins its stdin and stdout to the node's daemon. */
#pragma once

#include "launcher/node/daemon.h"

/* Starts the daemon if none listens. Then it has forked, and returns in both processes. */
int bridge_run(const struct daemon_setting *setting, struct error *error);
