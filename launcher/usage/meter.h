/* An agent's accounting and control of its job, in one object: the tracker, the memory limit, the
 * CPU frequency and the energy. With no report, limit or back end asked for, it makes nothing,
 * reads no file and runs no timer.
 */
#pragma once

#include <ev.h>
#include <hwloc.h>
#include <jansson.h>

#include "launcher/usage/affinity.h"
#include "launcher/usage/tracker.h"

struct meter;

/* The first two strings must outlive the meter. */
struct meter_setting {
    struct ev_loop *loop;
    const char *node;
    const char *folder;    /* the job's scratch folder */
    const char *backend;   /* as for the tracker; NULL or "" when the user has named none */
    const char *frequency; /* the value of --cpu-freq; NULL or "" for none */
    bool reports;          /* whether meter_finish() is to give a record */
    bool limits;           /* whether meter_limit() or meter_grant_rdma() may follow */
    family_skip_fn *skip;  /* picks, by pid, the children that are not the job's; may be NULL */
    /* A rank is killed for memory; `cause` reads on from its name. This comes before the rank's
     * ev_child. `owner` is the rank's, or NULL for processes of no known rank. */
    void (*killed)(void *context, void *owner, const char *cause);
    void *context;
};

struct meter_rank {
    const char *world;
    int number;
    hwloc_const_bitmap_t cpus; /* where it may run, or NULL */
    void *owner;
};

struct meter *meter_create(const struct meter_setting *setting, struct error *error);

/* Restores the frequency, and removes the cgroups with whatever still runs in them. */
void meter_destroy(struct meter *meter);

/* The same for the job of a scratch folder, from any process, before the folder is removed. It is
 * two failed system calls when there is nothing to do. */
void meter_clean(const char *folder);

/* Sets the memory limit of the whole job on this node; 0 is none. A new world may raise it. */
void meter_limit(struct meter *meter, int64_t bytes);
void meter_grant_rdma(struct meter *meter, const char *share); /* see tracker.h */

/* Applies --cpu-freq, if given, to all of the job's CPUs. A failure is a notice: the job goes on.
 */
int meter_tune(struct meter *meter, hwloc_const_bitmap_t cpus, struct error *error);

/* Copies the description of a rank that is about to start, and returns its number here. Unless
 * `door` is set to -1, the new process calls tracker_enter() before its exec; the caller closes it.
 */
int meter_add(struct meter *meter, const struct meter_rank *rank, int *door, struct error *error);
void meter_started(struct meter *meter, int rank, pid_t pid);

/* Takes all that the reaper observes. */
void meter_reaped(struct meter *meter, const struct remains *remains);

/* tracker_list(), with the numbers of meter_add(). */
struct tracked *meter_list(struct meter *meter, size_t *count);

/* affinity_move(), with the new CPUs noted for the record. */
void meter_move(struct meter *meter, const struct affinity_move *moves, size_t count);

/* Says that another launch is on the node. The meter also notices any other work by itself. */
void meter_note_sharing(struct meter *meter);

/* Takes the last sample, so call it before what the ranks have left is swept. No callback follows.
 * Returns the node's record for report_add_node(), a new reference; or NULL without `reports`. */
json_t *meter_finish(struct meter *meter);
