/* A job, an array, a task or a step, from its submission until its end is stored. Plain data that
 * owns its members, and its row in the database. course.h says how it moves on.
 */
#pragma once

#include <sys/types.h>

#include "pool/id.h"
#include "pool/schedule/scheduler.h"
#include "pool/state.h"

enum job_kind {
    JOB_BATCH, /* a script, which its first node runs; an array's task is one too */
    JOB_ARRAY, /* stays pending until all its tasks have ended */
    JOB_HELD,  /* resources for a command; a step is one too */
};

enum job_state {
    JOB_PENDING,
    JOB_RUNNING,
    JOB_COMPLETED,
    JOB_FAILED,
    JOB_CANCELLED,
    JOB_TIMEOUT,
    JOB_OUT_OF_MEMORY,
    JOB_NODE_FAILED,
    JOB_STATES
};

struct job {
    struct pool *pool;
    struct id id;
    enum job_kind kind;
    enum job_state state;
    uid_t uid;
    char *terms;    /* the request, as JSON text to save memory; a task has its array's */
    json_t *parsed; /* the same, once it has started, and is often needed */
    char *partition;
    double submit_time;

    struct job *parent;
    struct queue children; /* tasks or steps */
    int active;            /* those of them that have not ended */
    int steps;             /* that it has ever had */
    struct tasks *tasks;   /* of an array, those that wait; of a task, all that were cancelled */
    int at_once;           /* the most tasks that may be active, or 0 */

    struct dependency *dependency; /* while it is not met */
    json_t *watchers;              /* the numbers of jobs that depend on this one */
    ev_periodic *alarm;            /* until it may begin */
    struct ticket *ticket;

    struct lease *lease;
    json_t *grant;
    int attempts;
    double start_time;
    double time_limit;
    json_t *doors; /* by name, the nodes on which POOL_OPEN may have left processes */

    enum job_state fate; /* how it ends, where that is not up to its processes; else JOB_PENDING */
    char *reason;        /* for that */
    json_t *outcome;     /* once its script or its holder is done */
    json_t *gathered;    /* from its children: their use, or the worst of their ends */
    double end_time;

    struct call *caller; /* who awaits the job's ID or its grant, or holds it */
    struct hold *hold;
    bool changed;  /* since it was last stored */
    bool stored;   /* ever */
    bool admitted; /* to the scheduler, or to the wait for its dependency */
    bool told;     /* its node or its holder may know of this attempt */
};

/* The job is in the pool's table, or among its parent's children, until it is destroyed. */
struct job *job_create(struct pool *pool, struct id id, enum job_kind kind, uid_t uid,
                       struct job *parent);
void job_destroy(struct job *job);

/* It waits no more: for resources, its dependency or its time. */
void job_leave_queue(struct job *job);

const char *job_state_name(enum job_state state);
/* Fails for a word that is no state. */
int job_parse_state(const char *name, enum job_state *state, struct error *error);

bool job_has_ended(const struct job *job);
bool job_is_step(const struct job *job);

/* A new reference, which must not be changed. */
json_t *job_terms(const struct job *job);

/* The order points to the terms, and to the demand, which the caller releases even on failure. */
int job_make_order(struct job *job, const json_t *terms, struct demand *demand, struct order *order,
                   struct error *error);

/* The sum of a member of the grant's entries, such as "cores". */
int job_count_granted(const struct job *job, const char *member);
/* The grant's nodes in range notation, as a new string, or null. */
json_t *job_list_nodes(const struct job *job);
/* These belong to the grant. The second is a node's entry, or NULL. */
const char *job_first_node(const struct job *job);
json_t *job_grant_on(const struct job *job, const char *node);

/* The JOB of launcher/pool/protocol.h, without its "id": a new reference. */
json_t *job_describe(const struct job *job, json_t *terms);

/* Writes the row, within the store's transaction. */
void job_save(const struct job *job);

/* Those of the row that make up its account, beside its ID. */
#define JOB_RECORD_COLUMNS                                                                         \
    "tasks, name, state, uid, user, account, partition, reservation, priority, comment, "          \
    "directory,"                                                                                   \
    " command, output, error, dependency, submit_time, start_time, end_time, time_limit, nodes,"   \
    " node_count, ranks, cores, gpus, memory_bytes, attempts, exit_status, reason, user_seconds,"  \
    " system_seconds, peak_memory_bytes, frequency_khz, energy_joules"

/* The columns that job_load() needs, of a job that has not ended. Its parent must be loaded. */
#define JOB_LIVE_COLUMNS                                                                           \
    "number, task, step, tasks, uid, state, partition, attempts, submit_time, start_time,"         \
    " live AS live_json"
struct job *job_load(struct pool *pool, const json_t *row, struct error *error);
