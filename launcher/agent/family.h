/* The descendants of this process, which is a subreaper: however they have detached themselves. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* What a keeper, an agent and a farm's worker call themselves. */
#define KEEPER_NAME "muster-keeper"
#define AGENT_NAME "muster-agent"
#define WORKER_NAME "muster-worker"

struct relative {
    pid_t pid;
    pid_t parent;
    pid_t session;
    unsigned long long caught; /* bit N-1 for each signal N that has a handler */
    bool is_muster;            /* a keeper, an agent or a worker */
    pid_t group;
    long long birth; /* in clock ticks since boot; with the pid, it names one process for good */
    double user_seconds; /* both with those of the children that it has reaped */
    double system_seconds;
    int64_t resident_bytes;
    char state; /* of its first thread, as ps writes it */
    char name[16];
    int threads;
};

/* Makes this process a subreaper of that name. From then on signals reach it only through an event
 * loop, and its children inherit no ignored ones. */
void family_found(const char *name);

/* Whether there is any child that is not reaped yet. It is one system call. */
bool family_exists(void);

/* Describes any one process. Returns false when it has ended. */
bool family_inspect(pid_t pid, struct relative *relative);

/* Returns true to leave a process out, with all below it. */
typedef bool family_skip_fn(void *context, const struct relative *relative);

/* The living descendants, parents first, for the caller to free. `skip` may be NULL. */
struct relative *family_list(family_skip_fn *skip, void *context, size_t *count);

/* Kills and reaps them all, and gives up on those that take seconds to die. The agents of a job
 * that a rank launched get a moment to clean up after their own. It blocks, and takes the exit
 * statuses of all children. */
void family_sweep(void);

/* One round of a sweep that began at that ev_time(), for a caller that reaps and must not block.
 * Returns whether another is due. `skip` may be NULL. */
bool family_cull(family_skip_fn *skip, void *context, double began);
