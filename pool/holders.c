#include "pool/holders.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/wire.h"
#include "launcher/pool/protocol.h"
#include "pool/course.h"
#include "pool/folder.h"
#include "pool/jobs.h"
#include "pool/journal.h"
#include "pool/members.h"

#define RETURN_SECONDS 60.0  /* for a holder whose link is lost */
#define REVOKE_SECONDS 30.0  /* for one that has been told to end, beyond its grace */
#define RELEASE_SECONDS 2.0  /* that a release waits for the job's other processes to go */
#define CAUSE_SECONDS 0.5    /* that a killed step waits to learn what its job has died of */
#define COLLECT_SECONDS 0.25 /* between looks at the outcomes, while a holder is away */

struct holders {
    struct pool *pool;
    struct queue jobs;
    ev_timer collection;
};

struct hold {
    ev_timer limit;
    ev_timer patience;
    double deadline;       /* once it has been told to end; coming back does not move it */
    bool answered;         /* the caller has its grant */
    bool explained;        /* or knows why not */
    bool has_left;         /* the caller has closed its link */
    struct call *releaser; /* awaits the job's end */
};

static void set_timer(struct job *job, ev_timer *timer, double seconds)
{
    ev_timer_stop(job->pool->loop, timer);
    ev_timer_set(timer, seconds, 0);
    ev_timer_start(job->pool->loop, timer);
}

static void answer_releaser(struct job *job)
{
    if (job->hold->releaser)
        journal_reply(job->pool->journal, job->hold->releaser, NULL);
    job->hold->releaser = NULL;
}

static void on_limit(struct ev_loop *loop, ev_timer *watcher, int events)
{
    course_stop(watcher->data, JOB_TIMEOUT, "timeout");
}

static void on_patience(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct job *job = watcher->data;

    answer_releaser(job);
    course_abandon(job, JOB_CANCELLED,
                   job->hold->has_left ? "cancelled"
                                       : "the command that held it did not come back");
}

void holders_add(struct job *job)
{
    job->hold = xcalloc(1, sizeof *job->hold);
    ev_init(&job->hold->limit, on_limit);
    ev_init(&job->hold->patience, on_patience);
    job->hold->limit.data = job->hold->patience.data = job;
    queue_push(&job->pool->holders->jobs, job);
}

void holders_remove(struct job *job)
{
    if (!job->hold)
        return;
    ev_timer_stop(job->pool->loop, &job->hold->limit);
    ev_timer_stop(job->pool->loop, &job->hold->patience);
    queue_remove(&job->pool->holders->jobs, job);
    call_destroy(job->hold->releaser);
    free(job->hold);
}

void holders_start(struct job *job)
{
    json_t *terms = job_terms(job);

    if (job_is_step(job))
        job->time_limit = wire_real(terms, "time_limit");
    if (job->time_limit > 0)
        set_timer(job, &job->hold->limit, job->start_time + job->time_limit - ev_time());
    json_decref(terms);
}

static void send_revocation(struct job *job)
{
    call_send(
        job->caller, POOL_REVOKE,
        json_pack("{so so}", "id", id_to_json(job->id), "reason", wire_from_text(job->reason)));
}

void holders_revoke(struct job *job)
{
    struct hold *hold = job->hold;

    if (!job->caller) {
        course_conclude(job, NULL);
    } else if (!ev_is_active(&hold->patience)) {
        json_t *terms = job_terms(job);

        send_revocation(job);
        if (!hold->deadline)
            hold->deadline = ev_time() + REVOKE_SECONDS + wire_real(terms, "grace");
        set_timer(job, &hold->patience, hold->deadline - ev_time());
        json_decref(terms);
    }
}

int holders_signal(struct job *job, json_t *signal)
{
    if (!job->caller || !job->hold->answered)
        return -1;
    call_send(job->caller, POOL_SIGNAL,
              json_pack("{so sO}", "id", id_to_json(job->id), "signal", signal));
    return 0;
}

static void explain_wait(struct job *job)
{
    char *why = course_explain(job).text;

    job->hold->explained = true;
    if (wire_bool(call_body(job->caller), "immediate"))
        course_stop(job, JOB_CANCELLED, why);
    else
        call_send(job->caller, POOL_WAITING,
                  json_pack("{so so}", "id", id_to_json(job->id), "why", wire_from_text(why)));
    free(why);
}

static void refuse_caller(struct job *job)
{
    struct id_text name = id_format(job->id);
    const char *reason = job->reason ? job->reason : "cancelled";
    struct error error;

    if (strcmp(reason, "cancelled") == 0)
        error_set(&error, "job %s was cancelled", name.text);
    else if (wire_bool(call_body(job->caller), "immediate"))
        error_set(&error, "job %s cannot start at once: %s", name.text, reason);
    else
        error_set(&error, "job %s was cancelled: %s", name.text, reason);
    call_refuse(job->caller, &error);
    job->caller = NULL;
}

void holders_announce(struct job *job)
{
    struct hold *hold = job->hold;

    if (job_has_ended(job))
        answer_releaser(job);
    if (!job->caller || hold->answered)
        return;
    if (job->outcome || job->fate != JOB_PENDING) {
        refuse_caller(job);
        course_conclude(job, NULL);
    } else if (job->state == JOB_RUNNING) {
        hold->answered = job->told = true;
        call_send(job->caller, POOL_REPLY,
                  json_pack("{so sO ss? sf}", "id", id_to_json(job->id), "grant", job->grant,
                            "partition", job->partition, "time_limit", job->time_limit));
    } else if (!hold->explained) {
        explain_wait(job);
    }
}

void holders_await(struct job *job)
{
    double deadline = job->hold->deadline;

    set_timer(job, &job->hold->patience,
              deadline ? fmin(deadline - ev_time(), RETURN_SECONDS) : RETURN_SECONDS);
    ev_timer_again(job->pool->loop, &job->pool->holders->collection);
}

void holders_lose(struct holders *holders, const struct client *client, bool left)
{
    for (size_t i = 0; i < holders->jobs.count; i++) {
        struct job *job = queue_at(&holders->jobs, i);

        if (!job->caller || call_client(job->caller) != client)
            continue;
        call_destroy(job->caller);
        job->caller = NULL;
        job->hold->has_left = left;
        if (!left)
            holders_await(job);
        else if (job_is_step(job) && job->told && job->fate == JOB_PENDING && !job->outcome)
            set_timer(job, &job->hold->patience, CAUSE_SECONDS);
        else
            course_abandon(job, JOB_CANCELLED, "cancelled");
    }
}

static void adopt(struct job *job, struct call *call, bool answered)
{
    call_destroy(job->caller);
    job->caller = call;
    job->hold->answered = answered;
    job->hold->explained = false;
    if (!job->outcome)
        ev_timer_stop(job->pool->loop, &job->hold->patience);
}

void holders_repeat(struct job *job, struct call *call)
{
    adopt(job, call, false);
    if (!job->admitted)
        course_admit(job);
    journal_note(job);
}

/* The job that a POOL_RESUME or a POOL_RELEASE names, if it is still to be held by that token. */
static struct job *find_held(struct pool *pool, const json_t *body)
{
    struct job *job = jobs_find_named(pool->jobs, wire_name(body, "id"));

    if (!job || job->kind != JOB_HELD || job->outcome)
        return NULL;
    json_t *terms = job_terms(job);
    bool matches = strcmp(wire_name(terms, "token"), wire_name(body, "token")) == 0;
    json_decref(terms);
    return matches ? job : NULL;
}

int holders_resume(struct pool *pool, struct call *call, struct error *error)
{
    struct job *job = find_held(pool, call_body(call));

    if (!job || job->state != JOB_RUNNING)
        return error_set(error, "the pool has ended job %.50s", wire_name(call_body(call), "id"));
    adopt(job, call, true);
    call_send(call, POOL_REPLY, json_object());
    if (job->fate != JOB_PENDING)
        holders_revoke(job);
    return 0;
}

int holders_release(struct pool *pool, struct call *call, struct error *error)
{
    struct job *job = find_held(pool, call_body(call));

    if (!job) {
        journal_reply(pool->journal, call, NULL);
        return 0;
    }
    job->hold->releaser = call;
    set_timer(job, &job->hold->patience, RELEASE_SECONDS);
    course_conclude(job, json_object_get(call_body(call), "outcome"));
    return 0;
}

void holders_collect(struct holders *holders)
{
    struct pool *pool = holders->pool;
    json_t *releases = folder_read_outcomes(pool->folder);
    const char *name;
    json_t *release;

    /* Steps go first, or their job's end would cancel them. */
    for (int steps = 1; steps >= 0; steps--) {
        json_object_foreach (releases, name, release) {
            struct job *job = find_held(pool, release);

            if (job && job_is_step(job) == steps)
                course_conclude(job, json_object_get(release, "outcome"));
        }
    }
    journal_settle(pool->journal);
    json_object_foreach (releases, name, release) {
        if (!journal_trouble(pool->journal))
            folder_drop_outcome(pool->folder, name);
    }
    json_decref(releases);
}

/* A step's holder calls through its job's first node. */
static bool is_cut_off(const struct job *job)
{
    return job->parent && !members_find_up(job->pool->members, job_first_node(job->parent));
}

static void on_collection(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct holders *holders = watcher->data;

    ev_timer_stop(loop, watcher);
    holders_collect(holders);
    for (size_t i = 0; i < holders->jobs.count; i++) {
        struct job *job = queue_at(&holders->jobs, i);

        if (job->caller || job->outcome)
            continue;
        if (is_cut_off(job))
            holders_await(job);
        ev_timer_again(loop, watcher);
    }
}

struct holders *holders_create(struct pool *pool)
{
    struct holders *holders = xcalloc(1, sizeof *holders);

    holders->pool = pool;
    ev_timer_init(&holders->collection, on_collection, 0, COLLECT_SECONDS);
    holders->collection.data = holders;
    return holders;
}

void holders_destroy(struct holders *holders)
{
    if (!holders)
        return;
    ev_timer_stop(holders->pool->loop, &holders->collection);
    queue_release(&holders->jobs);
    free(holders);
}
