/* Each rank's NUMA nodes and memory policy. */
#include <stdlib.h>

#include "base/memory.h"
#include "topo/indexes.h"
#include "topo/seating.h"
#include "topo/topology.h"

/* The nodes beside some CPUs: all of them, or only the ordinary or the high-bandwidth ones. */
static void find_nodes(hwloc_topology_t topology, hwloc_const_bitmap_t cpus, bool ordinary,
                       bool hbm, hwloc_bitmap_t nodes)
{
    for (hwloc_obj_t node = NULL;
         (node = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node));)
        if (hwloc_bitmap_intersects(node->cpuset, cpus) && (topology_is_hbm(node) ? hbm : ordinary))
            hwloc_bitmap_set(nodes, node->os_index);
}

static int choose_local(const struct placement *placement, struct sitter *sitter,
                        struct error *error)
{
    const struct wish *wish = placement->wish;
    hwloc_const_bitmap_t cpus = sitter->seat.share;
    bool hbm = wish->mem_bind == WISH_MEM_HBM;

    if (sitter->twin >= 0 && !placement->sitters[sitter->twin].asked->mems) {
        sitter->seat.policy = placement->sitters[sitter->twin].seat.policy;
        return hwloc_bitmap_copy(sitter->mems, placement->sitters[sitter->twin].mems);
    }
    if (wish->mem_bind != WISH_MEM_NONE)
        find_nodes(placement->topology, cpus, !hbm, hbm, sitter->mems);
    if (!hwloc_bitmap_iszero(sitter->mems))
        return 0;
    if (hbm && !wish->mem_prefer) {
        char *list = indexes_format(cpus);

        error_set(error,
                  "not enough high-bandwidth memory: --mem-bind=hbm needs 1 such NUMA node beside "
                  "CPUs %s, and there are 0; --mem-bind=prefer,hbm does without",
                  list);
        free(list);
        return -1;
    }
    find_nodes(placement->topology, cpus, true, true, sitter->mems);
    /* A cpuset may allow CPUs and forbid their memory. */
    if (hwloc_bitmap_iszero(sitter->mems))
        hwloc_bitmap_copy(sitter->mems, hwloc_topology_get_allowed_nodeset(placement->topology));
    if (hbm)
        sitter->seat.policy = PLACEMENT_FIRST_TOUCH;
    return 0;
}

int mems_choose(struct placement *placement, int rank, struct error *error)
{
    const struct wish *wish = placement->wish;
    struct sitter *sitter = &placement->sitters[rank];
    hwloc_const_bitmap_t allowed = hwloc_topology_get_allowed_nodeset(placement->topology);

    sitter->seat.mems = sitter->mems = xcheck(hwloc_bitmap_alloc());
    if (wish->mem_bind != WISH_MEM_NONE)
        sitter->seat.policy = wish->mem_prefer ? PLACEMENT_PREFER : PLACEMENT_BIND;
    if (sitter->asked->mems) {
        if (indexes_parse(sitter->asked->mems, sitter->mems, error) < 0)
            return error_set(error, "the plan's mems: %s", error->text);
        return indexes_check(sitter->mems, allowed, "the plan", "NUMA nodes", error);
    }
    if (wish->mem_bind == WISH_MEM_RANK)
        return hwloc_bitmap_set(sitter->mems, indexes_at(allowed, rank));
    if (wish->mem_bind != WISH_MEM_LIST)
        return choose_local(placement, sitter, error);
    hwloc_bitmap_copy(sitter->mems, wish_list_at(&wish->mem_list, rank));
    return indexes_check(sitter->mems, allowed, "--mem-bind", "NUMA nodes", error);
}
