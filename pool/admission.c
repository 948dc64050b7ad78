#include "pool/admission.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/wire.h"
#include "launcher/pool/protocol.h"
#include "launcher/site/protocol.h"
#include "pool/closing.h"
#include "pool/course.h"
#include "pool/entitlement.h"
#include "pool/folder.h"
#include "pool/holders.h"
#include "pool/jobs.h"
#include "pool/journal.h"
#include "pool/progress.h"
#include "pool/store.h"
#include "pool/tasks.h"

enum {
    MOST_NAME_BYTES = 1024,
    MOST_TEXT_BYTES = 16 << 10,
    MOST_TERMS_BYTES = 1 << 20,
    MOST_SCRIPT_BYTES = 16 << 20,
};

static bool is_hold(const struct call *call)
{
    return frame_type(call_frame(call)) == POOL_HOLD;
}

/* Returns 1 if the request has come before, and is now taken. */
static int take_repetition(struct pool *pool, struct call *call, struct error *error)
{
    const char *token = wire_name(call_body(call), "token");

    if (!*token)
        return 0;
    if (strlen(token) > MOST_NAME_BYTES)
        return error_set(error, "a token can have at most %d bytes", MOST_NAME_BYTES);
    if (journal_has_token(pool->journal, token))
        journal_settle(pool->journal);
    json_t *rows = store_read(
        pool->store, "SELECT number, task, step FROM tokens WHERE uid = :uid AND token = :token",
        json_pack("{sI ss}", "uid", (json_int_t)call_uid(call), "token", token), error);
    struct id id = id_from_row(json_array_get(rows, 0));
    int result = rows ? (int)json_array_size(rows) : -1;
    json_decref(rows);
    if (result <= 0)
        return result;

    struct job *job = jobs_find(pool->jobs, id);
    if (!is_hold(call))
        call_reply(call, json_pack("{so}", "id", id_to_json(id)));
    else if (job && job->kind == JOB_HELD && !job->outcome)
        holders_repeat(job, call);
    else
        return error_set(error, "the pool has ended job %s", id_format(id).text);
    return 1;
}

/* A request takes up to twice its size as text, once in the log and once in the database. */
static int check_pool(struct pool *pool, const struct call *call, struct error *error)
{
    if (closing_has_begun(pool->closing))
        return error_set(error, "the pool is stopping");
    if (journal_trouble(pool->journal))
        error_set(error, "%s", journal_trouble(pool->journal));
    else if (folder_check_room(pool->folder, 4 * frame_size(call_frame(call)), error) == 0)
        return 0;
    return error_set(error, "the pool cannot take new work: %s", error->text);
}

static struct job *create_step(struct pool *pool, const char *within, struct error *error)
{
    struct job *parent = jobs_find_named(pool->jobs, within);

    if (parent && job_is_step(parent))
        parent = parent->parent;
    if (!parent || parent->state != JOB_RUNNING || parent->outcome || parent->fate != JOB_PENDING) {
        error_set(error, "job %.50s, which " POOL_JOB_VARIABLE " names, is not running", within);
        return NULL;
    }
    return job_create(pool, (struct id){parent->id.number, parent->id.task, parent->steps},
                      JOB_HELD, parent->uid, parent);
}

static struct job *create(struct pool *pool, const struct call *call, struct error *error)
{
    const json_t *body = call_body(call);
    struct id id = {jobs_next_number(pool->jobs), ID_NONE, ID_NONE};

    if (is_hold(call) && *wire_name(body, "within"))
        return create_step(pool, wire_name(body, "within"), error);
    if (is_hold(call))
        return job_create(pool, id, JOB_HELD, call_uid(call), NULL);
    return job_create(pool, id, *wire_name(body, "array") ? JOB_ARRAY : JOB_BATCH, call_uid(call),
                      NULL);
}

static void keep(json_t *terms, const json_t *from, const char *const *keys)
{
    for (; *keys; keys++)
        json_object_set(terms, *keys, json_object_get(from, *keys));
}

/* What has to be remembered of the request: a new reference. */
static json_t *extract_terms(const struct call *call)
{
    const json_t *body = call_body(call);
    json_t *terms = json_object();

    keep(terms, body,
         (const char *[]){"name", "demand", "time_limit", "partition", "priority", "requeue",
                          "grace", "reservation", "signal", "signal_lead", "script_only", "account",
                          "comment", "command", NULL});
    if (is_hold(call)) {
        keep(terms, body, (const char *[]){"token", "directory", NULL});
    } else {
        keep(terms, body, (const char *[]){"dependency", "begin", NULL});
        keep(terms, json_object_get(body, "script"),
             (const char *[]){"directory", "output", "error", NULL});
    }
    return terms;
}

static int check_texts(json_t *terms, struct error *error)
{
    const char *key;
    json_t *value;

    if (strlen(wire_name(terms, "name")) > MOST_NAME_BYTES)
        return error_set(error, "a job's name can have at most %d bytes", MOST_NAME_BYTES);
    /* PostgreSQL refuses to index a long one, and all later records would wait behind it. */
    if (strlen(wire_name(terms, "account")) > MOST_NAME_BYTES)
        return error_set(error, "a job's account can have at most %d bytes", MOST_NAME_BYTES);
    json_object_foreach (terms, key, value) {
        if (json_string_length(value) > MOST_TEXT_BYTES && strcmp(key, "dependency") != 0)
            return error_set(error, "a job's %s can have at most %d bytes", key, MOST_TEXT_BYTES);
    }
    return 0;
}

static int check_order(struct job *job, const json_t *body, struct error *error)
{
    struct scheduler *scheduler = job->pool->scheduler;
    struct demand demand;
    struct order order;
    int result = job_make_order(job, body, &demand, &order, error);

    if (result == 0)
        result = scheduler_check(scheduler, &order, error);
    if (result == 0) {
        const char *partition =
            job->parent ? job->parent->partition : scheduler_partition_of(scheduler, &order);

        job->partition = partition && *partition ? xstrdup(partition) : NULL;
    }
    demand_release(&demand);
    return result;
}

static int check_batch(struct job *job, const struct call *call, struct error *error)
{
    const json_t *body = call_body(call);

    if (!json_is_object(json_object_get(body, "script")))
        return error_set(error, "a batch job needs a script");
    if (frame_data_size(call_frame(call)) > MOST_SCRIPT_BYTES)
        return error_set(error, "a script can have at most %d MiB", MOST_SCRIPT_BYTES >> 20);
    if (job->kind == JOB_ARRAY &&
        !(job->tasks = tasks_parse(wire_name(body, "array"), &job->at_once, error)))
        return -1;
    return *wire_name(body, "dependency")
               ? progress_check(job, wire_name(body, "dependency"), error)
               : 0;
}

static int check_terms(struct job *job, json_t *terms, struct error *error)
{
    if (check_texts(terms, error) < 0 || entitlement_complete(job, terms, error) < 0)
        return -1;
    if (job->pool->cluster && wire_real(terms, "grace") > SITE_MOST_GRACE)
        json_object_set_new(terms, "grace", json_real(SITE_MOST_GRACE));
    job->terms = xcheck(json_dumps(terms, JSON_COMPACT));
    if (strlen(job->terms) > MOST_TERMS_BYTES)
        return error_set(error, "a job's lists of hosts and dependencies can have at most %d MiB",
                         MOST_TERMS_BYTES >> 20);
    return check_order(job, terms, error) < 0 ? -1 : entitlement_check(job, terms, error);
}

/* A job that could be taken, and that nobody has heard of. */
static struct job *draft(struct pool *pool, const struct call *call, struct error *error)
{
    struct job *job = check_pool(pool, call, error) < 0 ? NULL : create(pool, call, error);
    json_t *terms = extract_terms(call);

    if (job && check_terms(job, terms, error) < 0) {
        job_destroy(job);
        job = NULL;
    }
    json_decref(terms);
    return job;
}

int admission_estimate(struct pool *pool, struct call *call, struct error *error)
{
    journal_settle(pool->journal);
    int64_t pending = jobs_count(pool->jobs).pending;
    struct job *job = draft(pool, call, error);
    struct demand demand;
    struct order order;

    if (!job)
        return -1;
    json_t *terms = job_terms(job);
    double now = ev_time();

    job_make_order(job, terms, &demand, &order, error);
    double start = scheduler_estimate(pool->scheduler, &order, now);
    double later = fmax(start, wire_real(terms, "begin"));

    call_reply(call,
               json_pack("{so so ss? sI}", "start_time", start ? json_real(later) : json_null(),
                         "wait", start ? json_real(later - now) : json_null(), "partition",
                         job->partition, "pending", (json_int_t)pending));
    demand_release(&demand);
    json_decref(terms);
    job_destroy(job);
    return 0;
}

int admission_take(struct pool *pool, struct call *call, struct error *error)
{
    int repeated = take_repetition(pool, call, error);

    if (repeated != 0)
        return repeated < 0 ? -1 : 0;
    struct job *job = draft(pool, call, error);
    if (!job || (!is_hold(call) && check_batch(job, call, error) < 0)) {
        job_destroy(job);
        return -1;
    }
    job->caller = call;
    journal_note(job);
    if (job->parent) {
        job->parent->steps++;
        journal_note(job->parent);
    }
    /* A grant needs no transaction beyond the one that stores the job. */
    if (is_hold(call))
        course_admit(job);
    return 0;
}
