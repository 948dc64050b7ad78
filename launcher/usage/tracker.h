/* A job's processes on this node, by rank: which they are, what they use, and their memory limit.
 *
 * The caller is a subreaper, and each rank is its child and leads a process group. Ranks are
 * numbered here from 0 in the order of tracker_add(), through all the worlds of the job.
 * A tracker does nothing between calls.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "launcher/agent/family.h"
#include "launcher/usage/pidmap.h"
#include "launcher/usage/reaper.h"

enum {
    TRACKER_JOB = -1,   /* in place of a rank: all of them, and the strays */
    TRACKER_STRAY = -2, /* the rank of a process that broke all ties before it was first seen */
};

enum {
    TRACKER_MAX_CPUS = 8192 /* the most that Linux can be built for */
};

struct tracker;

struct tracker_setting {
    const char *backend;  /* "cgroup" or "procfs"; NULL or "auto" for the best that works here */
    const char *folder;   /* the job's scratch folder, for tracker_clean() */
    bool wants_peaks;     /* else memory is only measured closely when it nears the limit */
    family_skip_fn *skip; /* picks, by pid, the children that are not the job's; may be NULL */
    /* A rank, or TRACKER_STRAY, is killed for memory: at the job's limit, or else at one outside
     * it. Called once for each, by tracker_sample() or tracker_reaped(). It may be NULL. */
    void (*killed)(void *context, int rank, bool at_limit);
    void *context;
};

struct usage {
    double user_seconds;
    double system_seconds;
    int64_t memory_bytes; /* a page that is shared counts once in all */
    int64_t peak_bytes;
};

struct tracked {
    struct relative process;
    int rank;
};

/* Whether tracker_create() knows the name, wherever it may or may not work. */
int tracker_check_backend(const char *name, struct error *error);

/* Fails only where a back end is asked for by name. The folder's path must outlive it. */
struct tracker *tracker_create(const struct tracker_setting *setting, struct error *error);
void tracker_destroy(struct tracker *tracker);

/* Removes what the tracker of a folder's job has made, even in another process, and kills what
 * still runs there. It is one failed system call when there is nothing. */
void tracker_clean(const char *folder);

const char *tracker_backend(const struct tracker *tracker);

/* Sets the limit for the whole job; 0 is none. Call tracker_sample() often while there is one. */
void tracker_limit(struct tracker *tracker, int64_t bytes);

/* Adds a line of the form of rdma.max to what the job may use of an adapter, where the back end
 * can hold it to that. */
void tracker_grant_rdma(struct tracker *tracker, const char *share);

/* Returns the number of a rank that is about to start. Unless `door` is set to -1, the new process
 * must give it to tracker_enter() before its exec, and the caller closes it. */
int tracker_add(struct tracker *tracker, int *door, struct error *error);
void tracker_started(struct tracker *tracker, int rank, pid_t pid);

/* Writes "0" to the door, unless that is -1, and keeps the CPU mask, which Linux before 6.2 would
 * reset. It only makes system calls, so it may follow a vfork(). Fails with errno. */
int tracker_enter(int door);

/* Takes every child that is reaped. Returns the rank that it led, or -1. */
int tracker_reaped(struct tracker *tracker, const struct remains *remains);

/* The living processes, adopted ones included. The caller frees the result. */
struct tracked *tracker_list(struct tracker *tracker, size_t *count);

/* Where affinity_move() keeps its notes on the job's threads. It belongs to the tracker. */
struct pidmap *tracker_pinned(struct tracker *tracker);

/* Measures all ranks, and enforces the limit where the kernel does not: the largest rank is killed
 * if the job holds over twice the limit, or over the limit without its processes of the last
 * second. Pages of files, which the kernel can take back, do not count. */
void tracker_sample(struct tracker *tracker);

/* A rank's or the job's, as of the last sample or the rank's end. */
struct usage tracker_usage(const struct tracker *tracker, int rank);
