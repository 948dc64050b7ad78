#include "pool/waits.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/wire.h"
#include "pool/access.h"
#include "pool/jobs.h"
#include "pool/progress.h"

enum {
    MOST_WAITS = 4096 /* of one user of a cluster */
};

struct wait {
    struct call *call;
    struct id *ids;
    size_t count;
    size_t ended; /* so many of the first are known to have */
};

struct waits {
    struct pool *pool;
    struct queue all;
};

struct waits *waits_create(struct pool *pool)
{
    struct waits *waits = xcalloc(1, sizeof *waits);

    waits->pool = pool;
    return waits;
}

static void destroy_wait(struct wait *wait)
{
    call_destroy(wait->call);
    free(wait->ids);
    free(wait);
}

void waits_destroy(struct waits *waits)
{
    if (!waits)
        return;
    while (waits->all.count > 0)
        destroy_wait(queue_pop(&waits->all));
    queue_release(&waits->all);
    free(waits);
}

static bool is_over(struct pool *pool, struct wait *wait)
{
    struct progress progress;
    struct error ignored; /* the answer tells */

    for (; wait->ended < wait->count; wait->ended++)
        if (progress_look(pool, wait->ids[wait->ended], &progress, NULL, &ignored) == 0 &&
            !progress.ended)
            return false;
    return true;
}

static void answer(struct pool *pool, struct wait *wait)
{
    json_t *ends = json_array();
    struct progress progress;
    struct error error;
    int result = 0;

    for (size_t i = 0; result == 0 && i < wait->count; i++) {
        json_t *end = NULL;

        result = progress_look(pool, wait->ids[i], &progress, &end, &error);
        json_array_append_new(ends, end);
    }
    if (result == 0)
        call_reply(wait->call, json_pack("{sO}", "jobs", ends));
    else
        call_refuse(wait->call, &error);
    wait->call = NULL;
    json_decref(ends);
}

static void answer_or_keep(struct waits *waits, struct wait *wait)
{
    if (!call_is_abandoned(wait->call)) {
        if (!is_over(waits->pool, wait)) {
            queue_push(&waits->all, wait);
            return;
        }
        answer(waits->pool, wait);
    }
    destroy_wait(wait);
}

void waits_advance(struct waits *waits)
{
    for (size_t left = waits->all.count; left > 0; left--)
        answer_or_keep(waits, queue_pop(&waits->all));
}

static struct id *add_id(struct wait *wait)
{
    wait->ids = xextend(wait->ids, wait->count, sizeof *wait->ids);
    return &wait->ids[wait->count++];
}

static void add_job(void *context, struct job *job)
{
    struct wait *wait = context;

    if (!job->parent && access_owns(job->pool, call_uid(wait->call), job->uid))
        *add_id(wait) = job->id;
}

static size_t count_waits(const struct waits *waits, uid_t uid)
{
    size_t count = 0;

    for (size_t i = 0; i < waits->all.count; i++)
        count += call_uid(((const struct wait *)queue_at(&waits->all, i))->call) == uid;
    return count;
}

int waits_add(struct pool *pool, struct call *call, struct error *error)
{
    if (pool->cluster && count_waits(pool->waits, call_uid(call)) >= MOST_WAITS)
        return error_set(error, "a user can have at most %d commands waiting for jobs", MOST_WAITS);
    struct wait *wait = xcalloc(1, sizeof *wait);
    struct strv texts = {0};
    struct progress progress;
    int result = 0;

    wait->call = call;
    wire_to_strv(json_object_get(call_body(call), "ids"), &texts);
    if (texts.count == 0)
        jobs_visit(pool->jobs, add_job, wait);
    for (size_t i = 0; result == 0 && i < texts.count; i++) {
        struct id *id = add_id(wait);

        if (id_parse(texts.items[i], id, error) < 0 ||
            progress_look(pool, *id, &progress, NULL, error) < 0)
            result = -1;
    }
    strv_release(&texts);
    if (result < 0) {
        wait->call = NULL;
        destroy_wait(wait);
        return -1;
    }
    answer_or_keep(pool->waits, wait);
    return 0;
}
