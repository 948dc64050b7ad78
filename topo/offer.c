#include "topo/offer.h"

#include <limits.h>
#include <stdlib.h>

#include "base/memory.h"
#include "topo/topology.h"

bool offer_packs_threads(const struct wish *wish)
{
    return wish->threads_per_core ? wish->threads_per_core > 1
                                  : wish->hint == WISH_HINT_MULTITHREAD;
}

static int most_threads(const struct wish *wish)
{
    if (wish->threads_per_core)
        return wish->threads_per_core;
    return wish->hint == WISH_HINT_NONE || wish->hint == WISH_HINT_MULTITHREAD ? INT_MAX : 1;
}

void offer_init(struct offer *offer, hwloc_topology_t topology, hwloc_const_bitmap_t usable,
                const struct wish *wish)
{
    size_t room = (size_t)hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU) + 1;
    hwloc_obj_type_t type = topology_core_type(topology);
    hwloc_bitmap_t slow = xcheck(hwloc_bitmap_alloc());
    bool spare_first = topology_is_card(topology) && topology_count_cores(topology, usable) > 1;

    *offer = (struct offer){.cores = xcalloc(room, sizeof *offer->cores),
                            .cpus = xcalloc(room, sizeof *offer->cpus),
                            .all = xcheck(hwloc_bitmap_alloc())};
    topology_find_slow(topology, slow);
    for (hwloc_obj_t object = NULL;
         (object = hwloc_get_next_obj_covering_cpuset_by_type(topology, usable, type, object));) {
        struct offer_core core = {.object = object,
                                  .home = topology_home(object),
                                  .package = topology_package(object),
                                  .tile = topology_tile(object),
                                  .first = offer->cpu_count,
                                  .slow = hwloc_bitmap_intersects(object->cpuset, slow)};

        if ((spare_first && hwloc_bitmap_isset(object->cpuset, 0)) ||
            (wish->core_list && !hwloc_bitmap_isset(wish->core_list, object->logical_index)) ||
            wish->core_kind == (core.slow ? WISH_FAST_CORES : WISH_SLOW_CORES))
            continue;
        for (int cpu = -1; core.threads < most_threads(wish) &&
                           (cpu = hwloc_bitmap_next(object->cpuset, cpu)) >= 0;) {
            if (!hwloc_bitmap_isset(usable, (unsigned)cpu) || (size_t)offer->cpu_count == room)
                continue;
            hwloc_bitmap_set(offer->all, (unsigned)cpu);
            offer->cpus[offer->cpu_count++] = (unsigned)cpu;
            core.threads++;
        }
        if (core.threads)
            offer->cores[offer->core_count++] = core;
    }
    hwloc_bitmap_free(slow);
}

hwloc_obj_t offer_around(const struct offer_core *core, enum wish_level level)
{
    static const hwloc_obj_type_t types[] = {[WISH_L1] = HWLOC_OBJ_L1CACHE,
                                             [WISH_L2] = HWLOC_OBJ_L2CACHE,
                                             [WISH_L3] = HWLOC_OBJ_L3CACHE,
                                             [WISH_NODE] = HWLOC_OBJ_MACHINE};
    hwloc_obj_t object = core->object;

    if (level == WISH_LDOM || level == WISH_SOCKET)
        return level == WISH_LDOM ? core->home : core->package;
    while (level > WISH_CORE && object && object->type != types[level])
        object = object->parent;
    return object;
}

void offer_release(struct offer *offer)
{
    free(offer->cores);
    free(offer->cpus);
    hwloc_bitmap_free(offer->all);
}
