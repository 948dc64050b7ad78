/* What a node and its ranks use, as rows for `muster ps` and `muster top`. Unknown is null. */
#pragma once

#include "launcher/inspect/subjects.h"

/* Both are new references, with text as in base/wire.h.
 * {"rank", "host", "node": its address, "pid", "program", "state", "cpus", "cores": by hwloc's
 * logical index, "cpu_seconds", "memory_bytes", "pinned_bytes", "pinned_limit_bytes"} */
json_t *vitals_of_rank(const struct node *node, const struct subject *subject);

/* {"host", "node", "clock", "joules"}, and "rdma_received", "rdma_sent", "ip_received" and
 * "ip_sent" in bytes. All but the first two count from some time ago. */
json_t *vitals_of_node(const struct node *node, double joules);
