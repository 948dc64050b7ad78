#include "launcher/agent/binding.h"

#include <hwloc/glibc-sched.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "topo/indexes.h"

static void tell(const struct node *node, const struct plan *plan, int local_rank)
{
    static const char *const policies[] = {[PLACEMENT_FIRST_TOUCH] = "is near",
                                           [PLACEMENT_BIND] = "is bound to",
                                           [PLACEMENT_PREFER] = "prefers"};
    const struct placement *placement = plan->allotment->placement;
    const struct seat *seat = placement_seat(placement, local_rank);
    char *cpus =
        indexes_format(plan->world.cpus ? plan->world.cpus[local_rank] : node->hardware->usable);
    char *mems = indexes_format(seat->mems);
    struct buffer devices = {0};
    const struct device *device;

    for (enum device_kind kind = 0; kind < DEVICE_KINDS; kind++)
        for (int i = 0; (device = placement_device(placement, local_rank, kind, i)); i++)
            buffer_printf(&devices, "%s%s", devices.size ? "," : "; devices ", device->name);
    node_notice(node, "rank %d on %s: CPUs %s; %s NUMA %s%s", plan->world.local_ranks[local_rank],
                node->name, cpus, policies[seat->policy], mems, devices.size ? devices.data : "");
    buffer_release(&devices);
    free(mems);
    free(cpus);
}

static void set_policy(const struct seat *seat, struct process_place *place)
{
    int words = hwloc_bitmap_nr_ulongs(seat->mems);

    /* Of several preferred nodes, the kernel takes the first. */
    place->policy = seat->policy == PLACEMENT_BIND ? MPOL_BIND : MPOL_PREFERRED;
    place->nodes = xcalloc((size_t)words + 1, sizeof *place->nodes);
    place->node_bits = (unsigned long)words * sizeof *place->nodes * CHAR_BIT + 1;
    hwloc_bitmap_to_ulongs(seat->mems, (unsigned)words, place->nodes);
}

void binding_set_cpus(hwloc_topology_t topology, hwloc_const_bitmap_t cpus,
                      struct process_place *place)
{
    place->cpus = xcheck(CPU_ALLOC((size_t)hwloc_bitmap_last(cpus) + 1));
    place->cpus_size = CPU_ALLOC_SIZE((size_t)hwloc_bitmap_last(cpus) + 1);
    hwloc_cpuset_to_glibc_sched_affinity(topology, cpus, place->cpus, place->cpus_size);
}

void binding_prepare(const struct node *node, const struct plan *plan, int local_rank,
                     struct process_place *place)
{
    const struct seat *seat = placement_seat(plan->allotment->placement, local_rank);
    const struct wish *wish = &node->request->wish;
    hwloc_topology_t topology = node->hardware->topology;

    *place = (struct process_place){0};
    if (wish->cpu_verbose || wish->mem_verbose || wish->gpu_verbose)
        tell(node, plan, local_rank);
    if (!hwloc_topology_is_thissystem(topology))
        return;
    if (seat->policy != PLACEMENT_FIRST_TOUCH)
        set_policy(seat, place);
    if (plan->world.cpus)
        binding_set_cpus(topology, plan->world.cpus[local_rank], place);
}

void binding_release(struct process_place *place)
{
    CPU_FREE(place->cpus);
    free(place->nodes);
}
