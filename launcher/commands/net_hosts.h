/* Asks other hosts for their adapters. */
#pragma once

#include <jansson.h>

#include "alloc/hosts.h"

/* Runs `muster net adapters --json` as a job with one rank on each host, and returns the adapters
 * of all as a new array, each under the host's name in the list. `rsh` may be NULL. */
json_t *net_hosts_ask(const struct hosts *hosts, const char *rsh, struct error *error);
