#include "topo/topology.h"

#include <stdlib.h>

#include "base/memory.h"

hwloc_topology_t topology_discover(bool with_devices, struct error *error)
{
    hwloc_topology_t topology;

    /* The plugins probe X displays and OpenCL. Linux's own back end knows all that is needed. */
    setenv("HWLOC_PLUGINS_PATH", "", 1);
    if (hwloc_topology_init(&topology) < 0) {
        error_system(error, "cannot start hwloc");
        return NULL;
    }
    /* The x86 back end visits every CPU, only to annotate what sysfs has already told. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (with_devices)
        hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    if (hwloc_topology_load(topology) < 0) {
        error_system(error, "cannot discover the hardware");
        hwloc_topology_destroy(topology);
        return NULL;
    }
    return topology;
}

hwloc_bitmap_t topology_usable_cpus(hwloc_topology_t topology)
{
    hwloc_bitmap_t cpus = xcheck(hwloc_bitmap_alloc());

    if (hwloc_get_cpubind(topology, cpus, HWLOC_CPUBIND_THREAD) < 0)
        hwloc_bitmap_fill(cpus);
    hwloc_bitmap_and(cpus, cpus, hwloc_topology_get_allowed_cpuset(topology));
    return cpus;
}

hwloc_obj_type_t topology_core_type(hwloc_topology_t topology)
{
    return hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE) > 0 ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU;
}

int topology_count_cores(hwloc_topology_t topology, hwloc_const_bitmap_t cpus)
{
    hwloc_obj_type_t type = topology_core_type(topology);
    int count = 0;

    for (hwloc_obj_t core = NULL;
         (core = hwloc_get_next_obj_covering_cpuset_by_type(topology, cpus, type, core));)
        count++;
    return count;
}

int topology_save(hwloc_topology_t topology, const char *path, struct error *error)
{
    if (hwloc_topology_export_xml(topology, path, 0) < 0)
        return error_system(error, "cannot write %s", path);
    return 0;
}
