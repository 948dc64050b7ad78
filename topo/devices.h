/* A node's GPUs, MIC cards and RDMA adapters, each with the CPUs beside it. */
#pragma once

#include <hwloc.h>
#include <jansson.h>
#include <stdbool.h>

#include "base/strv.h"

enum device_kind {
    DEVICE_GPU,
    DEVICE_MIC,
    DEVICE_ADAPTER,
    DEVICE_KINDS
};

enum device_runtime {
    DEVICE_NO_RUNTIME,
    DEVICE_CUDA,
    DEVICE_ROCM,
    DEVICE_LEVEL_ZERO,
    DEVICE_OFFLOAD,
    DEVICE_RUNTIMES
};

/* No string is NULL; what is unknown is empty. */
struct device {
    enum device_kind kind;
    enum device_runtime runtime;
    char *name; /* cuda0, mic1, mlx5_0 */
    char *id;   /* what selects it in the runtime's variable */
    char *model;
    char *uuid;
    char *path;     /* the PCI bridges that lead to it and its own address, each after a slash */
    bool inherited; /* the id comes from the caller's own variable */
    int cores;      /* of a MIC card */
    int load;       /* for the caller to set: other launches that hold it. The least loaded win. */
    bool withheld;  /* for the caller to set: never given out, as for a card in native use */
    hwloc_bitmap_t cpus;
};

/* A zeroed struct is empty. Devices of one runtime stand in that runtime's order. */
struct devices {
    struct device *items;
    int count;
};

/* Adds the devices that a recorded topology lists. */
void devices_from_topology(struct devices *devices, hwloc_topology_t topology);

/* Adds this machine's devices, from /sys, /proc and /dev (below MUSTER_SYSROOT where that is set).
 * The topology needs no I/O objects. If it is a recorded one, they stand in for a kind not found.
 * Without devices this costs a few failed system calls. */
void devices_discover(struct devices *devices, hwloc_topology_t topology);

/* Drops what the caller's CUDA_VISIBLE_DEVICES, ROCR_VISIBLE_DEVICES, HIP_VISIBLE_DEVICES,
 * ZE_AFFINITY_MASK and OFFLOAD_DEVICES hide. Call it once. */
void devices_narrow(struct devices *devices, const struct strv *env);

int devices_count(const struct devices *devices, enum device_kind kind);
void devices_release(struct devices *devices);

/* To describe a node to another. The result is a new reference. */
json_t *devices_to_json(const struct devices *devices);
int devices_from_json(struct devices *devices, json_t *list, struct error *error);

/* Appends a copy of a device, in which strings may be NULL. */
void devices_add(struct devices *devices, const struct device *device);

/* NULL when the runtime has none. */
const struct device *devices_first(const struct devices *devices, enum device_runtime runtime);

/* The variable that says which of its devices a runtime may use. */
const char *devices_variable(enum device_runtime runtime);

/* The runtime for the GPUs of a PCI vendor. */
enum device_runtime devices_runtime_of(unsigned vendor);

/* Appends a GPU as the next of its runtime, which gives it an id and, if it has none, a name. */
void devices_add_gpu(struct devices *devices, struct device gpu);
