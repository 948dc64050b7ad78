#include "pool/journal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/wire.h"
#include "pool/central/central.h"
#include "pool/closing.h"
#include "pool/course.h"
#include "pool/log.h"
#include "pool/members.h"
#include "pool/requests.h"
#include "pool/scripts.h"
#include "pool/store.h"
#include "pool/tasks.h"
#include "pool/usage.h"
#include "pool/waits.h"

#define RETRY_SECONDS 1.0

struct answer {
    struct call *call;
    json_t *body;
};

struct journal {
    struct pool *pool;
    struct queue changed; /* jobs */
    struct queue answers;
    bool undecided;
    int64_t ended[JOB_STATES];
    struct error trouble;
    ev_prepare round;
    ev_timer retry;
    ev_timer appointment; /* with the scheduler */
};

void journal_note(struct job *job)
{
    if (!job->changed)
        queue_push(&job->pool->journal->changed, job);
    job->changed = true;
    journal_reschedule(job->pool->journal);
}

void journal_reschedule(struct journal *journal)
{
    journal->undecided = true;
}

void journal_reply(struct journal *journal, struct call *call, json_t *body)
{
    struct answer *answer = xmalloc(sizeof *answer);

    *answer = (struct answer){call, body};
    queue_push(&journal->answers, answer);
}

const char *journal_trouble(const struct journal *journal)
{
    return *journal->trouble.text ? journal->trouble.text : NULL;
}

int64_t journal_count_ended(const struct journal *journal, enum job_state state)
{
    return journal->ended[state];
}

static const char *new_token(const struct job *job)
{
    return job->stored || !job->caller ? "" : wire_name(call_body(job->caller), "token");
}

bool journal_has_token(const struct journal *journal, const char *token)
{
    for (size_t i = 0; i < journal->changed.count; i++)
        if (strcmp(new_token(queue_at(&journal->changed, i)), token) == 0)
            return true;
    return false;
}

static void decide(struct journal *journal)
{
    struct pool *pool = journal->pool;
    struct queue started = {0};
    double now = ev_time();
    double next = scheduler_decide(pool->scheduler, now, &started);

    while (started.count > 0)
        course_start(queue_pop(&started));
    queue_release(&started);
    journal->undecided = false;
    ev_timer_stop(pool->loop, &journal->appointment);
    if (isfinite(next)) {
        ev_timer_set(&journal->appointment, fmax(next - now, 0.001), 0);
        ev_timer_start(pool->loop, &journal->appointment);
    }
}

static void save(const struct job *job)
{
    struct store *store = job->pool->store;
    bool has_script = job->kind != JOB_HELD && !job->parent;

    job_save(job);
    if (*new_token(job)) {
        json_t *values = id_to_row(job->id);

        json_object_update_new(
            values, json_pack("{sI ss}", "uid", (json_int_t)job->uid, "token", new_token(job)));
        store_write(store,
                    "INSERT OR REPLACE INTO tokens VALUES (:uid, :token, :number, :task, :step)",
                    values);
    }
    if (job_has_ended(job) && job->kind != JOB_ARRAY)
        central_note(requests_central(job->pool->requests), job->id);
    if (has_script && job_has_ended(job))
        scripts_forget(store, job->id.number);
    else if (has_script && !job->stored)
        scripts_save(store, job->id.number, call_frame(job->caller));
}

static void send_answers(struct journal *journal)
{
    struct error error;

    for (struct answer *answer; (answer = queue_pop(&journal->answers)); free(answer)) {
        if (journal_trouble(journal)) {
            error_set(&error, "that is done, but not yet recorded: %s", journal->trouble.text);
            call_refuse(answer->call, &error);
            json_decref(answer->body);
        } else {
            call_reply(answer->call, answer->body);
        }
    }
}

/* What announcing changes belongs to the next transaction. */
static void announce(struct journal *journal)
{
    struct queue stored = journal->changed;
    struct queue ended = {0};

    journal->changed = (struct queue){0};
    for (size_t i = 0; i < stored.count; i++) {
        struct job *job = queue_at(&stored, i);

        job->changed = false;
        job->stored = true;
        if (job_has_ended(job) && job->kind != JOB_ARRAY && !job_is_step(job))
            journal->ended[job->state] += job->tasks ? (int64_t)tasks_count(job->tasks) : 1;
        /* A job goes with its parent, which cannot have ended before it. */
        if (job_has_ended(job) && !(job->parent && job_has_ended(job->parent)))
            queue_push(&ended, job);
    }
    while (stored.count > 0)
        course_announce(queue_pop(&stored));
    members_confirm(journal->pool->members);
    if (ended.count > 0)
        waits_advance(journal->pool->waits);
    while (ended.count > 0)
        job_destroy(queue_pop(&ended));
    queue_release(&stored);
    queue_release(&ended);
}

/* Nobody has heard of a job that was never stored, so it can be as if it had never come. */
static void refuse_new_jobs(struct journal *journal)
{
    struct error error;

    error_set(&error, "the pool cannot take new work: %s", journal->trouble.text);
    for (size_t left = journal->changed.count; left > 0; left--) {
        struct job *job = queue_pop(&journal->changed);
        struct job *parent = job->parent;

        if (job->stored || !job->caller) {
            queue_push(&journal->changed, job);
            continue;
        }
        call_refuse(job->caller, &error);
        job->caller = NULL;
        job_destroy(job);
        if (parent)
            course_advance(parent);
    }
}

static int commit(struct journal *journal)
{
    struct pool *pool = journal->pool;
    bool was_troubled = journal_trouble(journal);

    for (size_t i = 0; i < journal->changed.count; i++)
        save(queue_at(&journal->changed, i));
    members_save(pool->members);
    usage_save(pool);
    *journal->trouble.text = '\0';
    if (store_commit(pool->store, &journal->trouble) < 0) {
        if (!was_troubled)
            log_line("%s; no job starts until that works", journal->trouble.text);
        refuse_new_jobs(journal);
        ev_timer_set(&journal->retry, RETRY_SECONDS, 0);
        ev_timer_start(pool->loop, &journal->retry);
        return -1;
    }
    if (was_troubled)
        log_line("the database can be written again");
    announce(journal);
    return 0;
}

static bool may_decide(const struct journal *journal)
{
    return journal->undecided && !journal_trouble(journal) &&
           !closing_has_begun(journal->pool->closing);
}

void journal_settle(struct journal *journal)
{
    for (bool again = !ev_is_active(&journal->retry); again;) {
        if (may_decide(journal))
            decide(journal);
        again = commit(journal) == 0 && (journal->changed.count > 0 || may_decide(journal));
    }
    send_answers(journal);
}

static void on_round(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    struct journal *journal = watcher->data;

    journal_settle(journal);
    members_dismiss_removed(journal->pool->members);
    closing_advance(journal->pool->closing);
}

static void on_timer(struct ev_loop *loop, ev_timer *watcher, int events)
{
    journal_reschedule(watcher->data);
}

struct journal *journal_create(struct pool *pool)
{
    struct journal *journal = xcalloc(1, sizeof *journal);

    journal->pool = pool;
    ev_prepare_init(&journal->round, on_round);
    ev_init(&journal->retry, on_timer);
    ev_init(&journal->appointment, on_timer);
    journal->round.data = journal->retry.data = journal->appointment.data = journal;
    ev_prepare_start(pool->loop, &journal->round);
    return journal;
}

void journal_destroy(struct journal *journal)
{
    if (!journal)
        return;
    ev_prepare_stop(journal->pool->loop, &journal->round);
    ev_timer_stop(journal->pool->loop, &journal->retry);
    ev_timer_stop(journal->pool->loop, &journal->appointment);
    for (struct answer *answer; (answer = queue_pop(&journal->answers)); free(answer)) {
        call_destroy(answer->call);
        json_decref(answer->body);
    }
    queue_release(&journal->answers);
    queue_release(&journal->changed);
    free(journal);
}
