#include "pool/closing.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/wire.h"
#include "pool/course.h"
#include "pool/jobs.h"
#include "pool/journal.h"
#include "pool/members.h"

#define REASON "the pool was stopped"
#define PATIENCE_SECONDS 30.0

enum stage {
    OPEN,
    ENDING_JOBS,
    ENDING_NODES,
    DONE,
};

struct closing {
    struct pool *pool;
    enum stage stage;
    struct queue calls;
    ev_timer patience;
};

static void cancel(void *context, struct job *job)
{
    if (job->state == JOB_RUNNING || job->kind == JOB_HELD)
        course_stop(job, JOB_CANCELLED, REASON);
}

static void give_up(void *context, struct job *job)
{
    if (job->state != JOB_RUNNING)
        return;
    json_object_clear(job->doors);
    course_abandon(job, JOB_CANCELLED, REASON);
    course_advance(job);
}

static void on_patience(struct ev_loop *loop, ev_timer *watcher, int events)
{
    const struct closing *closing = watcher->data;

    jobs_visit(closing->pool->jobs, give_up, NULL);
}

struct closing *closing_create(struct pool *pool)
{
    struct closing *closing = xcalloc(1, sizeof *closing);

    closing->pool = pool;
    ev_timer_init(&closing->patience, on_patience, PATIENCE_SECONDS, 0);
    closing->patience.data = closing;
    return closing;
}

void closing_destroy(struct closing *closing)
{
    if (!closing)
        return;
    ev_timer_stop(closing->pool->loop, &closing->patience);
    while (closing->calls.count > 0) {
        struct call *call = queue_pop(&closing->calls);

        if (closing->stage == DONE)
            call_reply(call, NULL);
        else
            call_destroy(call);
    }
    queue_release(&closing->calls);
    free(closing);
}

void closing_begin(struct closing *closing)
{
    if (closing->stage != OPEN)
        return;
    closing->stage = ENDING_JOBS;
    ev_timer_start(closing->pool->loop, &closing->patience);
    jobs_visit(closing->pool->jobs, cancel, NULL);
    members_lose_absent(closing->pool->members);
}

int closing_ask(struct pool *pool, struct call *call, struct error *error)
{
    int64_t running = jobs_count(pool->jobs).running;

    if (running > 0 && !wire_bool(call_body(call), "force") && !closing_has_begun(pool->closing))
        return error_set(error, "%lld %s running; wait, or stop with --force to cancel %s",
                         (long long)running, running == 1 ? "job is" : "jobs are",
                         running == 1 ? "it" : "them");
    queue_push(&pool->closing->calls, call);
    closing_begin(pool->closing);
    return 0;
}

void closing_advance(struct closing *closing)
{
    struct pool *pool = closing->pool;

    if (closing->stage == ENDING_JOBS && jobs_count(pool->jobs).running == 0) {
        closing->stage = ENDING_NODES;
        members_dismiss_all(pool->members);
    }
    if (closing->stage == ENDING_NODES && members_count(pool->members).present == 0) {
        closing->stage = DONE;
        journal_settle(pool->journal);
        ev_break(pool->loop, EVBREAK_ALL);
    }
}

bool closing_has_begun(const struct closing *closing)
{
    return closing->stage != OPEN;
}

bool closing_is_done(const struct closing *closing)
{
    return closing && closing->stage == DONE;
}
