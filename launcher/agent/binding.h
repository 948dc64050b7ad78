/* A rank's seat, in the forms that the kernel takes. */
#pragma once

#include "launcher/agent/plan.h"
#include "launcher/process.h"

/* Fills in the CPUs and the memory policy, unless the rank is not bound or the topology is not
 * this machine's. It tells the user where they asked for that. */
void binding_prepare(const struct node *node, const struct plan *plan, int local_rank,
                     struct process_place *place);
/* Fills in the CPUs alone. */
void binding_set_cpus(hwloc_topology_t topology, hwloc_const_bitmap_t cpus,
                      struct process_place *place);
void binding_release(struct process_place *place);
