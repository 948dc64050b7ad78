#include "pool/course.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/wire.h"
#include "launcher/protocol.h"
#include "pool/batch.h"
#include "pool/client.h"
#include "pool/dependency.h"
#include "pool/doors.h"
#include "pool/holders.h"
#include "pool/journal.h"
#include "pool/outcome.h"
#include "pool/progress.h"
#include "pool/tasks.h"

/* How many times the job may start now. */
static int count_ready(const struct job *job)
{
    if (job->kind != JOB_ARRAY)
        return 1;
    int waiting = (int)tasks_count(job->tasks);
    return job->at_once ? MIN(waiting, MAX(job->at_once - job->active, 0)) : waiting;
}

static void recount(struct job *array)
{
    if (array->ticket)
        scheduler_set_count(array->pool->scheduler, array->ticket, count_ready(array));
    journal_note(array);
}

static void on_begin(struct ev_loop *loop, ev_periodic *watcher, int events)
{
    course_enqueue(watcher->data);
}

static void submit(struct job *job, const json_t *terms)
{
    struct demand demand;
    struct order order;
    struct error ignored; /* it was checked when it came */

    job_make_order(job, terms, &demand, &order, &ignored);
    job->ticket = scheduler_submit(job->pool->scheduler, &order, count_ready(job));
    journal_reschedule(job->pool->journal);
    demand_release(&demand);
}

void course_enqueue(struct job *job)
{
    json_t *terms = job_terms(job);

    job_leave_queue(job);
    if (wire_real(terms, "begin") > ev_time()) {
        job->alarm = xmalloc(sizeof *job->alarm);
        ev_periodic_init(job->alarm, on_begin, wire_real(terms, "begin"), 0, NULL);
        job->alarm->data = job;
        ev_periodic_start(job->pool->loop, job->alarm);
    } else {
        submit(job, terms);
    }
    json_decref(terms);
}

void course_admit(struct job *job)
{
    json_t *terms = job_terms(job);
    const char *dependency = job->parent ? "" : wire_name(terms, "dependency");
    struct error ignored;

    job->admitted = true;
    job->dependency = *dependency ? dependency_parse(dependency, &ignored) : NULL;
    if (job->dependency)
        progress_judge(job, 0);
    else
        course_enqueue(job);
    json_decref(terms);
}

static struct job *create_task(struct job *array, int index)
{
    struct job *task = job_create(array->pool, (struct id){array->id.number, index, ID_NONE},
                                  JOB_BATCH, array->uid, array);

    task->partition = array->partition ? xstrdup(array->partition) : NULL;
    task->submit_time = array->submit_time;
    task->admitted = true;
    return task;
}

void course_start(struct lease *lease)
{
    struct job *job = lease_owner(lease);

    if (!job->parsed)
        job->parsed = job_terms(job);
    if (job->kind == JOB_ARRAY) {
        journal_note(job);
        job = create_task(job, tasks_take_first(job->tasks));
    }
    job_leave_queue(job);
    lease_set_id(lease, id_format(job->id).text);
    job->state = JOB_RUNNING;
    job->lease = lease;
    job->grant = lease_grant(lease);
    job->attempts++;
    job->start_time = ev_time();
    job->time_limit = lease_time_limit(lease);
    if (job->kind == JOB_HELD)
        holders_start(job);
    journal_note(job);
}

void course_announce(struct job *job)
{
    if (job->kind != JOB_HELD && job->caller) {
        call_reply(job->caller, json_pack("{so}", "id", id_to_json(job->id)));
        job->caller = NULL;
    }
    if (job->changed)
        return;
    if (job->kind == JOB_HELD)
        holders_announce(job);
    else if (job->state == JOB_RUNNING && !job->told)
        batch_send(job);
    else if (job->state == JOB_PENDING && !job->admitted)
        course_admit(job);
    progress_notify(job);
}

static void set_fate(struct job *job, enum job_state fate, const char *reason)
{
    /* A cancellation also keeps a job from being requeued. */
    if (job->fate != JOB_PENDING && !(job->fate == JOB_NODE_FAILED && fate == JOB_CANCELLED))
        return;
    job->fate = fate;
    free(job->reason);
    job->reason = xstrdup(reason);
    journal_note(job);
}

void course_cancel_tasks(struct job *array, struct tasks *tasks, const char *reason)
{
    if (tasks_count(tasks) == 0) {
        tasks_destroy(tasks);
        return;
    }
    struct job *task = create_task(array, tasks_first(tasks));
    if (tasks_count(tasks) > 1)
        task->tasks = tasks;
    else
        tasks_destroy(tasks);
    recount(array);
    course_abandon(task, JOB_CANCELLED, reason);
}

static void stop_children(struct job *job, enum job_state fate, const char *reason)
{
    for (size_t i = 0; i < job->children.count; i++)
        course_stop(queue_at(&job->children, i), fate, reason);
}

void course_abandon(struct job *job, enum job_state fate, const char *reason)
{
    if (job->outcome)
        return;
    set_fate(job, fate, reason);
    course_conclude(job, NULL);
}

void course_stop(struct job *job, enum job_state fate, const char *reason)
{
    if (job_has_ended(job) || (job->outcome && job->fate == JOB_PENDING))
        return;
    if (job->kind == JOB_ARRAY) {
        struct tasks *waiting = job->tasks;

        job->tasks = tasks_create();
        course_cancel_tasks(job, waiting, reason);
        return;
    }
    set_fate(job, fate, reason);
    if (job->outcome)
        return;
    if (job->state == JOB_PENDING || !job->told) {
        course_conclude(job, NULL);
        return;
    }
    stop_children(job, fate, reason);
    if (job->kind == JOB_HELD)
        holders_revoke(job);
    else
        batch_signal(job, NULL, false);
}

void course_conclude(struct job *job, const json_t *outcome)
{
    if (job->outcome)
        return;
    job->outcome = outcome_check(outcome);
    /* In a cluster, how long resources were held is not for their holder to say. */
    if (job->pool->cluster && job->kind == JOB_HELD) {
        json_object_del(job->outcome, "start_time");
        json_object_del(job->outcome, "end_time");
    }
    job_leave_queue(job);
    journal_note(job);
    doors_close(job);
    if (job->fate != JOB_PENDING)
        stop_children(job, job->fate, job->reason);
    else if (outcome_state(job->outcome) == JOB_OUT_OF_MEMORY)
        stop_children(job, JOB_OUT_OF_MEMORY, "memory");
    else
        stop_children(job, JOB_CANCELLED, "its job has ended");
    course_advance(job);
}

static bool asks_for_requeue(const struct job *job)
{
    json_t *terms = job_terms(job);
    bool asks = job->kind == JOB_BATCH && wire_bool(terms, "requeue");

    json_decref(terms);
    return asks;
}

static void requeue(struct job *job)
{
    json_decref(job->grant);
    json_decref(job->outcome);
    free(job->reason);
    job->grant = job->outcome = NULL;
    job->reason = NULL;
    job->state = job->fate = JOB_PENDING;
    job->start_time = 0;
    job->told = false;
    job->admitted = true;
    course_enqueue(job);
}

static void complete_record(struct job *job)
{
    json_t *outcome = job->outcome;

    /* A step and its script watch the same limit, and either may notice first. */
    if (wire_bool(job->gathered, "memory") &&
        wire_int(outcome, "exit_status") == STATUS_SIGNAL + SIGKILL &&
        !json_object_get(outcome, "reason"))
        json_object_set_new(outcome, "reason", json_string("memory"));
    job->state = job->fate == JOB_PENDING ? outcome_state(outcome) : job->fate;
    if (job->reason)
        json_object_set_new(outcome, "reason", wire_from_text(job->reason));
    if (job->start_time > 0 && wire_real(outcome, "start_time") > 0)
        job->start_time = wire_real(outcome, "start_time");
    job->end_time = wire_real(outcome, "end_time") > 0 ? wire_real(outcome, "end_time") : ev_time();
    outcome_add(outcome, job->gathered);
}

static void end_array(struct job *array)
{
    struct error ignored;

    job_leave_queue(array);
    array->outcome = outcome_check(array->gathered);
    array->end_time = ev_time();
    job_parse_state(wire_name(array->gathered, "state"), &array->state, &ignored);
}

static void report_to_parent(struct job *job)
{
    struct job *parent = job->parent;

    parent->active--;
    journal_note(parent);
    if (!parent->gathered)
        parent->gathered = json_object();
    if (job_is_step(job)) {
        outcome_add(parent->gathered, job->outcome);
        if (job->state == JOB_OUT_OF_MEMORY)
            json_object_set_new(parent->gathered, "memory", json_true());
        course_advance(parent);
        return;
    }
    outcome_keep_worst(parent->gathered, job->state, job->outcome);
    if (parent->active == 0 && tasks_count(parent->tasks) == 0)
        end_array(parent);
    else if (parent->at_once)
        recount(parent);
}

/* A job that has ended while musterd was away pays only until then. */
static void release(struct job *job)
{
    double told = wire_real(job->outcome, "end_time");

    if (job->lease)
        scheduler_charge(job->pool->scheduler, job->lease,
                         told > 0 && told < job->pool->since ? told : ev_time());
    scheduler_release(job->pool->scheduler, job->lease);
    job->lease = NULL;
}

void course_advance(struct job *job)
{
    if (job_has_ended(job) || !job->outcome || job->active > 0 || json_object_size(job->doors) > 0)
        return;
    release(job);
    journal_note(job);
    if (job->fate == JOB_NODE_FAILED && asks_for_requeue(job)) {
        requeue(job);
        return;
    }
    complete_record(job);
    if (job->parent)
        report_to_parent(job);
}

struct explanation course_explain(const struct job *job)
{
    const char *trouble = journal_trouble(job->pool->journal);

    if (job->dependency) {
        char *terms = dependency_describe(job->dependency);
        char *why = xasprintf("waiting for its dependency %s", terms);

        free(terms);
        return (struct explanation){"dependency", why};
    }
    if (job->alarm)
        return (struct explanation){"begin", xstrdup("waiting for the time at which it may begin")};
    if (trouble)
        return (struct explanation){"disk", xasprintf("waiting for the pool's disk: %s", trouble)};
    if (!job->ticket)
        return (struct explanation){"holder", xstrdup("waiting for its command to come back")};
    if (count_ready(job) == 0)
        return (struct explanation){
            "array",
            xasprintf("waiting for its own tasks, of which %d may run at once", job->at_once)};
    return scheduler_explain(job->pool->scheduler, job->ticket, ev_time());
}
