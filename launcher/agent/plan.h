/* This node's part in a world: which ranks run here, what they run, and on which CPUs.
 *
 * It follows from the "world" of MESSAGE_START:
 *   name, universe, map (base/rankmap.h), nodes (their addresses), hosts (their names), parts,
 *   first_task    the number in labels and file names of its rank 0
 *   parent, preput   as in pmix-server/world.h, for a spawned world
 *   slots         each rank's cores, from a rank file or a saved plan
 *   cards         {"node", "card"} for each card with ranks, and the address of its host
 *   gated         whether ranks wait for MESSAGE_GO
 *   held          whether they stop at their first instruction, for a debugger
 *   crowded       addresses of the nodes that have more ranks than cores
 *   tuning        variables for the MPI library
 *   avoid         IP addresses that several hosts share
 *   interfaces_chosen   whether Open MPI's configuration files name interfaces
 *   mpich         whether the program is linked to a library of MPICH's family
 *   libpmix       the path of the one that it is linked to
 *   stdin         "inherit", "forward" or nothing
 */
#pragma once

#include "alloc/allotment.h"
#include "launcher/agent/hookup.h"
#include "launcher/agent/node.h"
#include "pmix-server/world.h"

struct plan {
    json_t *description;
    struct world world;
    struct part *parts;
    struct strv native_cards;    /* those of this host */
    struct allotment *allotment; /* NULL without local ranks */
    struct hookup *hookup;       /* NULL then too, and while it is not admitted */
    int *metered;                /* by local rank: its number in the meter, or -1 until it runs */
};

/* `earlier_ranks` counts those that the node has been given before. */
struct plan *plan_create(const struct node *node, json_t *description, int earlier_ranks,
                         struct error *error);
void plan_destroy(struct plan *plan);

/* Places the local ranks, or does so again. The order needs only what the ledger says. The world
 * gets room for its masks, unless they are not bound. */
int plan_allot(struct plan *plan, const struct node *node, struct allotment_order order,
               struct error *error);
