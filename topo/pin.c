/* Ranks whose CPUs the user named: in a saved plan, a rank file or --cpu-bind. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "topo/indexes.h"
#include "topo/seating.h"
#include "topo/topology.h"

/* Adds the cores of an object that a list of logical numbers names. */
static int add_cores(hwloc_topology_t topology, hwloc_obj_t within, const char *list,
                     hwloc_bitmap_t cpus)
{
    hwloc_bitmap_t numbers = xcheck(hwloc_bitmap_alloc());
    struct error ignored;
    int result = indexes_parse(list, numbers, &ignored);

    for (int i = -1; result == 0 && (i = hwloc_bitmap_next(numbers, i)) >= 0;) {
        hwloc_obj_t core = hwloc_get_obj_inside_cpuset_by_type(
            topology, within->cpuset, topology_core_type(topology), (unsigned)i);

        result = core ? hwloc_bitmap_or(cpus, cpus, core->cpuset) : -1;
    }
    hwloc_bitmap_free(numbers);
    return result;
}

static int pin_to_slot(const struct placement_request *request, const char *slot,
                       hwloc_bitmap_t cpus, struct error *error)
{
    hwloc_topology_t topology = request->topology;
    const char *colon = strchr(slot, ':');
    const char *cores = colon ? colon + 1 : slot;
    hwloc_obj_t within = colon ? hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE,
                                                       (unsigned)strtoul(slot, NULL, 10))
                               : hwloc_get_root_obj(topology);

    if (within && strcmp(cores, "*") == 0)
        hwloc_bitmap_copy(cpus, within->cpuset);
    else if (!within || add_cores(topology, within, cores, cpus) < 0)
        return error_set(error, "slot=%s names cores that the node does not have", slot);
    hwloc_bitmap_and(cpus, cpus, request->usable);
    if (hwloc_bitmap_iszero(cpus))
        return error_set(error, "slot=%s names no core that the job may use", slot);
    return 0;
}

static int pin_to_plan(const struct placement_request *request, const char *list,
                       hwloc_bitmap_t cpus, struct error *error)
{
    if (indexes_parse(list, cpus, error) < 0)
        return error_set(error, "the plan's cpus: %s", error->text);
    return indexes_check(cpus, request->usable, "the plan", "CPUs", error);
}

static int pin_to_ldoms(const struct placement_request *request, hwloc_const_bitmap_t nodes,
                        hwloc_bitmap_t cpus, struct error *error)
{
    hwloc_bitmap_t allowed = xcheck(hwloc_bitmap_alloc());

    hwloc_cpuset_to_nodeset(request->topology, request->usable, allowed);
    hwloc_cpuset_from_nodeset(request->topology, cpus, nodes);
    hwloc_bitmap_and(cpus, cpus, request->usable);
    int result = indexes_check(nodes, allowed, "--cpu-bind", "NUMA nodes", error);
    hwloc_bitmap_free(allowed);
    return result;
}

/* The Nth rank on the Nth CPU, or NUMA node. */
static int pin_in_turn(const struct placement_request *request, int rank, hwloc_bitmap_t cpus,
                       struct error *error)
{
    hwloc_topology_t topology = request->topology;
    hwloc_bitmap_t all = xcheck(hwloc_bitmap_dup(request->usable));
    int result = 0;

    if (request->wish->cpu_bind == WISH_CPU_RANK) {
        if (topology_is_card(topology) && topology_count_cores(topology, all) > 1)
            hwloc_bitmap_andnot(all, all,
                                hwloc_get_obj_by_type(topology, HWLOC_OBJ_CORE, 0)->cpuset);
        hwloc_bitmap_set(cpus, indexes_at(all, rank));
    } else {
        hwloc_cpuset_to_nodeset(topology, request->usable, all);
        hwloc_bitmap_only(all, indexes_at(all, rank));
        result = pin_to_ldoms(request, all, cpus, error);
    }
    hwloc_bitmap_free(all);
    return result;
}

static int pin_to_list(const struct placement_request *request, int rank, hwloc_bitmap_t cpus,
                       struct error *error)
{
    const struct wish *wish = request->wish;

    if (wish->cpu_list.count == 0)
        return pin_in_turn(request, rank, cpus, error);
    if (wish->cpu_bind == WISH_CPU_LDOM_LIST)
        return pin_to_ldoms(request, wish_list_at(&wish->cpu_list, rank), cpus, error);
    hwloc_bitmap_copy(cpus, wish_list_at(&wish->cpu_list, rank));
    return indexes_check(cpus, request->usable, "--cpu-bind", "CPUs", error);
}

int pin_ranks(struct placement *placement, const struct placement_request *request,
              hwloc_bitmap_t taken, struct error *error)
{
    enum wish_cpu_bind bind = request->wish->cpu_bind;
    bool listed = bind == WISH_CPU_RANK || bind == WISH_CPU_LIST || bind == WISH_CPU_LDOM_LIST;

    for (int rank = 0; rank < placement->count; rank++) {
        struct sitter *sitter = &placement->sitters[rank];
        const struct placement_rank *asked = sitter->asked;

        if (!asked->cpus && !asked->slot && !listed)
            continue;
        sitter->pinned = true;
        sitter->claim = xcheck(hwloc_bitmap_alloc());
        if ((asked->cpus   ? pin_to_plan(request, asked->cpus, sitter->claim, error)
             : asked->slot ? pin_to_slot(request, asked->slot, sitter->claim, error)
                           : pin_to_list(request, rank, sitter->claim, error)) < 0)
            return -1;
        hwloc_bitmap_or(taken, taken, sitter->claim);
    }
    return 0;
}
