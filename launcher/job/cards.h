/* The hosts of the job's MIC cards. Each keeps its cards from being given out for offload while
 * ranks run on them, so it needs an agent even when it has no rank. */
#pragma once

#include "launcher/job/nodes.h"

/* Both return a new array: the addresses of hosts that have yet to be called, which join the list;
 */
json_t *cards_find_uncalled_hosts(struct nodes *nodes);
/* and a {"node", "card"} for each of these nodes that is a card of a host with an agent. */
json_t *cards_describe(const struct nodes *nodes, const json_t *addresses);
