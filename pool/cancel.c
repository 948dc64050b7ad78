#include "pool/cancel.h"

#include "base/quantity.h"
#include "base/wire.h"
#include "pool/access.h"
#include "pool/batch.h"
#include "pool/course.h"
#include "pool/filter.h"
#include "pool/holders.h"
#include "pool/jobs.h"
#include "pool/journal.h"
#include "pool/progress.h"

/* A typing error should not pass for a job that has ended. */
static int check_ids(struct pool *pool, const json_t *body, struct error *error)
{
    struct strv texts = {0};
    struct progress progress;
    struct id id;
    int result = 0;

    wire_to_strv(json_object_get(body, "ids"), &texts);
    for (size_t i = 0; result == 0 && i < texts.count; i++)
        if (id_parse(texts.items[i], &id, error) == 0)
            result = progress_look(pool, id, &progress, NULL, error);
    strv_release(&texts);
    return result;
}

/* These two return how many jobs they have reached. */
static size_t send_signal(struct job *job, json_t *signal, bool script_only)
{
    if (job->state != JOB_RUNNING || !job->told || job->outcome)
        return 0;
    if (job->kind == JOB_HELD)
        return holders_signal(job, signal) == 0;
    batch_signal(job, signal, script_only);
    return 1;
}

static size_t cancel(struct job *job, const struct filter *filter, json_t *signal, bool script_only)
{
    if (!job || job_has_ended(job))
        return 0;
    if (job->kind == JOB_ARRAY && !signal) {
        struct tasks *tasks = filter_take_tasks(filter, job->id.number, job->tasks);
        size_t count = tasks_count(tasks);

        course_cancel_tasks(job, tasks, "cancelled");
        return count;
    }
    if (!filter_passes(filter, job->id))
        return 0;
    if (signal)
        return send_signal(job, signal, script_only);
    course_stop(job, JOB_CANCELLED, "cancelled");
    return 1;
}

/* An administrator reaches others' jobs only by naming them or their users. */
static struct filter *choose(struct pool *pool, const struct call *call, struct error *error)
{
    json_t *body = call_body(call) ? json_copy(call_body(call)) : json_object();
    struct strv named = {0};

    wire_to_strv(json_object_get(body, "ids"), &named);
    wire_to_strv(json_object_get(body, "users"), &named);
    if (pool->cluster && (!named.count || !access_is_administrator(pool, call_uid(call))))
        json_object_set_new(body, "owner", json_integer(call_uid(call)));
    struct filter *filter = filter_create(body, true, error);

    strv_release(&named);
    json_decref(body);
    return filter;
}

int cancel_jobs(struct pool *pool, struct call *call, struct error *error)
{
    const json_t *body = call_body(call);
    json_t *signal = *wire_name(body, "signal") ? json_object_get(body, "signal") : NULL;
    size_t count = 0;

    journal_settle(pool->journal);
    if ((signal && quantity_parse_signal(json_string_value(signal), &(int){0}, error) < 0) ||
        check_ids(pool, body, error) < 0)
        return -1;
    struct filter *filter = choose(pool, call, error);
    int result = filter ? 0 : -1;
    while (result == 0 && !filter_is_done(filter)) {
        json_t *rows = filter_read(filter, pool->store, error);

        for (size_t i = 0; i < json_array_size(rows); i++)
            count += cancel(jobs_find(pool->jobs, id_from_row(json_array_get(rows, i))), filter,
                            signal, wire_bool(body, "script_only"));
        result = rows ? 0 : -1;
        json_decref(rows);
    }
    if (result == 0)
        journal_reply(pool->journal, call, json_pack("{sI}", "count", (json_int_t)count));
    filter_destroy(filter);
    return result;
}
