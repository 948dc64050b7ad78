/* A machine's hardware, as hwloc describes it. */
#pragma once

#include <hwloc.h>
#include <stdbool.h>

#include "base/error.h"

/* Opens no display and loads no GPU runtime. Finding I/O devices costs a read of each one's PCI
 * configuration, so it is the caller's choice. It sets an environment variable: call it
 * before any thread starts. Release with hwloc_topology_destroy(). */
hwloc_topology_t topology_discover(bool with_devices, struct error *error);

/* The same from the file of an earlier discovery on this machine, within what this process may use
 * now. NULL where that does not serve. */
hwloc_topology_t topology_recall(const char *path);

/* Loads an XML file of hwloc 1 or 2, or else a synthetic description such as "pack:2 core:4 pu:2".
 * Like the next, it keeps devices, and is subject to what is said of topology_discover(). */
hwloc_topology_t topology_load(const char *source, struct error *error);
hwloc_topology_t topology_from_xml(const char *xml, struct error *error);

/* The caller frees the result. */
char *topology_to_xml(hwloc_topology_t topology, struct error *error);

/* Whether this is the inside of a Knights Corner card. */
bool topology_is_card(hwloc_topology_t topology);

/* Whether a NUMA node is high-bandwidth memory, such as MCDRAM. */
bool topology_is_hbm(const struct hwloc_obj *node);

/* The CPUs that this process may use: on a topology that is not this machine's, all of them.
 * Release with hwloc_bitmap_free(). */
hwloc_bitmap_t topology_usable_cpus(hwloc_topology_t topology);

/* The object type that stands for a core: on a machine that names none, the hardware thread. */
hwloc_obj_type_t topology_core_type(hwloc_topology_t topology);

/* The nearest object at or above one that has memory, and its package. Else the root. */
hwloc_obj_t topology_home(hwloc_obj_t object);
hwloc_obj_t topology_package(hwloc_obj_t object);

/* The L2 cache that a core shares with exactly one other, as on Knights Landing, or NULL. */
hwloc_obj_t topology_tile(hwloc_obj_t core);

/* Adds the CPUs of a hybrid chip's slow cores. Before hwloc 2.4 none are known. */
void topology_find_slow(hwloc_topology_t topology, hwloc_bitmap_t slow);

/* Cores with at least one of these CPUs. */
int topology_count_cores(hwloc_topology_t topology, hwloc_const_bitmap_t cpus);

int topology_save(hwloc_topology_t topology, const char *path, struct error *error);
