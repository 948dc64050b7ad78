/* This node's part in a world: which ranks run here, what they run, and on which CPUs.
 *
 * It follows from the "world" of MESSAGE_START:
 *   name, universe, map (base/rankmap.h), nodes (their addresses), hosts (their names), parts,
 *   first_task    the number in labels and file names of its rank 0
 *   parent, preput   as in pmix-server/world.h, for a spawned world
 *   slots         each rank's cores, from a rank file
 *   crowded       addresses of the nodes that have more ranks than cores
 *   tuning        variables for the MPI library
 *   avoid         IP addresses that several hosts share
 *   interfaces_chosen   whether Open MPI's configuration files name interfaces
 *   mpich         whether the program is linked to a library of MPICH's family
 *   libpmix       the path of the one that it is linked to
 *   stdin         "inherit", "forward" or nothing
 */
#pragma once

#include "launcher/agent/node.h"
#include "pmix-server/world.h"

struct plan {
    json_t *description;
    struct world world;
    struct part *parts;
};

/* `earlier_ranks` counts those that the node has been given before. */
struct plan *plan_create(const struct node *node, json_t *description, int earlier_ranks,
                         struct error *error);
void plan_destroy(struct plan *plan);
