/* This machine's hardware, as hwloc describes it. */
#pragma once

#include <hwloc.h>
#include <stdbool.h>

#include "base/error.h"

/* Opens no display and loads no GPU runtime. Finding I/O devices costs a read of each one's PCI
 * configuration, so it is the caller's choice. It sets an environment variable: call it
 * before any thread starts. Release with hwloc_topology_destroy(). */
hwloc_topology_t topology_discover(bool with_devices, struct error *error);

/* The CPUs that this process may use. Release with hwloc_bitmap_free(). */
hwloc_bitmap_t topology_usable_cpus(hwloc_topology_t topology);

/* The object type that stands for a core: on a machine that names none, the hardware thread. */
hwloc_obj_type_t topology_core_type(hwloc_topology_t topology);

/* Cores with at least one of these CPUs. */
int topology_count_cores(hwloc_topology_t topology, hwloc_const_bitmap_t cpus);

int topology_save(hwloc_topology_t topology, const char *path, struct error *error);
