/* All that a node's daemon can ask of root: structs of fixed size, on packet sockets.
 *
 * It sends the warden `struct confinement` with a socket, and a guard serves that socket. A guard
 * has one cgroup, for one user's jobs, one after another. When the socket closes, it kills all.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    ORDERS_MOST_HIDDEN = 256,
    ORDERS_CPUS_BYTES = 4096,
};

struct confinement {
    uid_t uid;
    int64_t memory;               /* 0 for no limit */
    char cpus[ORDERS_CPUS_BYTES]; /* "" for all */
    char rdma[2048];              /* lines for rdma.max */
    unsigned hidden_count;
    dev_t hidden[ORDERS_MOST_HIDDEN]; /* character devices that it may not open */
};

enum guard_verb {
    GUARD_PREPARE, /* for a script or a step: the prolog if it is the job's first, and the frequency
                    * on its CPUs. It is answered. */
    GUARD_HIRE,    /* with a socket: starts a runner on that, as the user, in the cgroup */
    GUARD_RESTORE, /* the frequency of a slot */
    GUARD_END,     /* kills what is left of the job, and runs the epilog. It is answered. */
};

struct guard_order {
    enum guard_verb verb;
    int slot;   /* the daemon's number for the script or step */
    bool keeps; /* at the end, runners may stay for the next job if nothing else is left */
    char job[64];
    char frequency[64];
    char cpus[ORDERS_CPUS_BYTES];
};

struct guard_report {
    enum guard_verb verb;
    int slot;
    bool has_failed;
    bool drains; /* the failure is the node's */
    bool has_kept;
    bool ran_out_of_memory;
    char text[512]; /* why it has failed, or what frequency could not be set */
};

/* `passed` is a descriptor to send along, or -1. Fails with errno. */
int orders_send(int socket, const void *order, size_t size, int passed);

/* Waits for a packet of just that size. Sets `passed` to a descriptor for the caller, or -1. */
int orders_receive(int socket, void *order, size_t size, int *passed);
