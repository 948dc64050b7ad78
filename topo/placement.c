#include "topo/placement.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "topo/topology.h"

struct placement {
    hwloc_topology_t topology;
    hwloc_bitmap_t usable;
    int ranks;
    hwloc_bitmap_t *cpus;
};

struct placement *placement_create(hwloc_topology_t topology, hwloc_const_bitmap_t usable,
                                   int ranks)
{
    struct placement *placement = xcalloc(1, sizeof *placement);
    hwloc_obj_type_t unit = ranks <= topology_count_cores(topology, usable)
                                ? topology_core_type(topology)
                                : HWLOC_OBJ_PU;
    hwloc_obj_t *units = NULL;
    size_t count = 0;

    for (hwloc_obj_t next = NULL;
         (next = hwloc_get_next_obj_covering_cpuset_by_type(topology, usable, unit, next));) {
        units = xextend(units, count, sizeof(hwloc_obj_t));
        units[count++] = next;
    }
    placement->topology = topology;
    placement->usable = xcheck(hwloc_bitmap_dup(usable));
    placement->ranks = ranks;
    placement->cpus = xcalloc((size_t)ranks, sizeof(hwloc_bitmap_t));
    for (size_t rank = 0; rank < (size_t)ranks; rank++) {
        hwloc_bitmap_t share = placement->cpus[rank] = xcheck(hwloc_bitmap_alloc());
        bool shared = (size_t)ranks > count;
        size_t first = shared ? rank % count : rank * count / (size_t)ranks;
        size_t end = shared ? first + 1 : (rank + 1) * count / (size_t)ranks;

        for (size_t i = first; i < end; i++)
            hwloc_bitmap_or(share, share, units[i]->cpuset);
        hwloc_bitmap_and(share, share, usable);
    }
    free(units);
    return placement;
}

void placement_destroy(struct placement *placement)
{
    if (!placement)
        return;
    for (int rank = 0; rank < placement->ranks; rank++)
        hwloc_bitmap_free(placement->cpus[rank]);
    hwloc_bitmap_free(placement->usable);
    free(placement->cpus);
    free(placement);
}

/* Adds the listed cores of an object to a set. */
static int add_cores(hwloc_topology_t topology, hwloc_obj_t within, const char *list,
                     hwloc_bitmap_t cpus)
{
    hwloc_bitmap_t indexes = xcheck(hwloc_bitmap_alloc());
    int result = hwloc_bitmap_list_sscanf(indexes, list);

    for (int i = -1; result == 0 && (i = hwloc_bitmap_next(indexes, i)) >= 0;) {
        hwloc_obj_t core = hwloc_get_obj_inside_cpuset_by_type(
            topology, within->cpuset, topology_core_type(topology), (unsigned)i);

        result = core ? hwloc_bitmap_or(cpus, cpus, core->cpuset) : -1;
    }
    hwloc_bitmap_free(indexes);
    return result;
}

int placement_pin(struct placement *placement, int rank, const char *slot, struct error *error)
{
    hwloc_topology_t topology = placement->topology;
    hwloc_bitmap_t cpus = placement->cpus[rank];
    const char *colon = strchr(slot, ':');
    const char *cores = colon ? colon + 1 : slot;
    hwloc_obj_t within = colon ? hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE,
                                                       (unsigned)strtoul(slot, NULL, 10))
                               : hwloc_get_root_obj(topology);

    hwloc_bitmap_zero(cpus);
    if (within && strcmp(cores, "*") == 0)
        hwloc_bitmap_copy(cpus, within->cpuset);
    else if (!within || add_cores(topology, within, cores, cpus) < 0)
        return error_set(error, "slot=%s names cores that the node does not have", slot);
    hwloc_bitmap_and(cpus, cpus, placement->usable);
    if (hwloc_bitmap_iszero(cpus))
        return error_set(error, "slot=%s names no core that the job may use", slot);
    return 0;
}

hwloc_const_bitmap_t placement_cpus(const struct placement *placement, int rank)
{
    return placement->cpus[rank];
}
