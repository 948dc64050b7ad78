/* What a tracker needs from a platform. To add one, write its file and list it in tracker.c. */
#pragma once

#include "launcher/usage/tracker.h"

/* `self` is what create() has returned. Operations from `clean` on may be NULL. */
struct backend {
    const char *name;
    void *(*create)(const struct tracker_setting *setting, struct error *error);
    void (*destroy)(void *self);
    int (*add)(void *self, int rank, int *door, struct error *error);
    struct tracked *(*list)(void *self, size_t *count);

    /* Fills in the CPU times of a rank or TRACKER_JOB, as of the last list() or later. Returns
     * whether it has filled in the memory too; if not, the tracker measures each process. */
    bool (*measure)(void *self, int rank, struct usage *usage);

    void (*clean)(const char *folder);
    void (*started)(void *self, int rank, pid_t pid);
    void (*reaped)(void *self, const struct remains *remains);

    /* Returns whether the kernel now enforces the limit. */
    bool (*limit)(void *self, int64_t bytes);
    bool (*was_killed)(void *self, int rank, bool *at_limit);
    void (*grant_rdma)(void *self, const char *share);
};

extern const struct backend cgroup_backend;
extern const struct backend procfs_backend;
