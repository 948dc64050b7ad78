/* What two answers of vitals.h say together: rates, each node's sums, and what looks wrong. */
#pragma once

#include "base/strv.h"
#include "launcher/inspect/visit.h"

/* Returns a new {"ranks", "nodes", "findings", "unread"}, with text as in base/wire.h.
 *   ranks     in order, with "cpu_percent" of one CPU
 *   nodes     {"host", "ranks", "cpu_percent" of its mean rank, "memory_bytes", "pinned_bytes" and
 *             "pinned_limit_bytes" of the rank that pins most, "watts"}, and the traffic of
 * vitals.h with "_bytes_per_second" findings  {"kind": "idle", "shared", "imbalance", "blocked",
 * "stopped" or "pinned", "ranks", "text"} unread    {"ranks", "why"}
 */
json_t *gauge_compare(const json_t *before, const json_t *now);

/* Asks a launch and compares with `previous`, which it replaces. Where that is NULL, it asks twice,
 * so many seconds apart. */
json_t *gauge_read(struct launch *launch, json_t **previous, double apart, struct error *error);
