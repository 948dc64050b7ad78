/* What the machine and the kernel allow this process, and so the ranks that it starts. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* No limit. 0 always means none at all. */
#define ALLOWANCE_UNLIMITED INT64_MAX

/* Sizes in bytes, none negative. */
struct allowance {
    int64_t page;
    int64_t ram;
    int64_t cgroup_memory;
    int64_t memlock;
    int64_t memlock_hard;
    bool ipc_lock; /* whether a program started from here may ignore memlock */
};

/* RAM and cgroups are read under MUSTER_SYSROOT. The rest is the process's own. */
struct allowance allowance_read(void);

/* How many more verbs objects the rdma cgroups let this process make on an adapter. */
int64_t allowance_objects(const char *adapter);

/* How much can be pinned for a moment without harm to the machine or to this cgroup. */
int64_t allowance_safe_to_pin(void);
