#include "pool/listings.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/wire.h"
#include "launcher/pool/protocol.h"
#include "pool/access.h"
#include "pool/central/central.h"
#include "pool/central/report.h"
#include "pool/course.h"
#include "pool/filter.h"
#include "pool/jobs.h"
#include "pool/journal.h"
#include "pool/requests.h"

#define FIRST_PAUSE 0.001
#define LONGEST_PAUSE 0.2

enum {
    FRAME_ROWS = 256,
    MOST_LISTINGS = 256, /* of one user of a cluster */
    MOST_REPORTS = 8,
};

struct listings {
    struct queue all;
};

struct listing {
    struct pool *pool;
    struct call *call;
    struct filter *filter;
    struct report *report; /* for POOL_RECORDS */
    int64_t left;          /* rows, up to the limit */
    ev_timer turn;
    double pause;
};

struct listings *listings_create(void)
{
    return xcalloc(1, sizeof(struct listings));
}

static void destroy_listing(struct listing *listing)
{
    queue_remove(&listing->pool->listings->all, listing);
    ev_timer_stop(listing->pool->loop, &listing->turn);
    call_destroy(listing->call);
    report_destroy(listing->report);
    filter_destroy(listing->filter);
    free(listing);
}

void listings_destroy(struct listings *listings)
{
    if (!listings)
        return;
    while (listings->all.count > 0)
        destroy_listing(queue_at(&listings->all, 0));
    queue_release(&listings->all);
    free(listings);
}

void listings_send(struct call *call, json_t *rows)
{
    for (size_t next = 0; next < json_array_size(rows);) {
        json_t *page = json_array();

        while (next < json_array_size(rows) && json_array_size(page) < FRAME_ROWS)
            json_array_append(page, json_array_get(rows, next++));
        call_send(call, POOL_ROWS, json_pack("{so}", "rows", page));
    }
    json_decref(rows);
    call_reply(call, NULL);
}

static json_t *known(double value)
{
    return value > 0 ? json_real(value) : json_null();
}

static json_t *name_live(const struct filter *filter, const struct job *job)
{
    if (job->kind != JOB_ARRAY)
        return filter_passes(filter, job->id) ? id_to_json(job->id) : NULL;
    char *tasks = tasks_format(job->tasks);
    json_t *name = filter_name_tasks(filter, job->id.number, tasks);
    free(tasks);
    return name;
}

static json_t *describe_live(const struct listing *listing, const json_t *found)
{
    const struct job *job = jobs_find(listing->pool->jobs, id_from_row(found));
    json_t *id = job && !job_has_ended(job) ? name_live(listing->filter, job) : NULL;

    if (!id)
        return NULL;
    json_t *terms = job_terms(job);
    json_t *row = json_pack("{so}", "id", id);
    struct explanation why =
        job->state == JOB_PENDING ? course_explain(job) : (struct explanation){0};
    double expected =
        job->ticket ? scheduler_expected_start(job->pool->scheduler, job->ticket, ev_time()) : 0;

    json_object_update_new(row, job_describe(job, terms));
    json_object_update_new(row, json_pack("{so so ss? so}", "begin",
                                          known(wire_real(terms, "begin")), "expected_start_time",
                                          known(job->alarm ? wire_real(terms, "begin") : expected),
                                          "cause", why.cause, "why", wire_from_text(why.text)));
    free(why.text);
    json_decref(terms);
    return row;
}

static json_t *describe_stored(const struct listing *listing, json_t *found)
{
    static const char *const inner[] = {"number", "task", "step", "tasks"};
    struct id id = id_from_row(found);
    const char *tasks = wire_name(found, "tasks");
    json_t *name = *tasks ? filter_name_tasks(listing->filter, id.number, tasks) : id_to_json(id);

    if (!name)
        return NULL;
    json_t *row = json_pack("{so}", "id", name);
    for (size_t i = 0; i < LENGTH(inner); i++)
        json_object_del(found, inner[i]);
    json_object_update(row, found);
    return row;
}

static void send_rows(struct listing *listing, json_t *found)
{
    struct pool *pool = listing->pool;
    bool is_queue = frame_type(call_frame(listing->call)) == POOL_QUEUE;
    json_t *rows = json_array();

    for (size_t i = 0; i < json_array_size(found) && listing->left > 0; i++) {
        json_t *row = json_array_get(found, i);

        row = is_queue ? describe_live(listing, row) : describe_stored(listing, row);
        if (row && !listing->report)
            json_object_set_new(row, "cluster", wire_from_text(pool->cluster));
        if (row && access_veil(pool, call_uid(listing->call), row))
            listing->left -= json_array_append(rows, row) == 0;
        json_decref(row);
    }
    if (json_array_size(rows) > 0)
        call_send(listing->call, POOL_ROWS, json_pack("{sO}", "rows", rows));
    json_decref(rows);
}

static void finish(struct listing *listing, const struct error *error)
{
    if (error)
        call_refuse(listing->call, error);
    else
        call_reply(listing->call, NULL);
    listing->call = NULL;
    destroy_listing(listing);
}

static void go_on(struct listing *listing)
{
    bool is_done =
        listing->report ? report_is_done(listing->report) : filter_is_done(listing->filter);

    if (is_done || listing->left == 0 || call_is_abandoned(listing->call)) {
        finish(listing, NULL);
        return;
    }
    ev_timer_set(&listing->turn, listing->pause, 0);
    ev_timer_start(listing->pool->loop, &listing->turn);
}

static void on_page(void *context, json_t *found, const struct error *error)
{
    if (!found) {
        finish(context, error);
        return;
    }
    send_rows(context, found);
    go_on(context);
}

static void read_page(void *context, void *item)
{
    struct listing *listing = item;
    bool is_blocked = call_is_backed_up(listing->call);
    struct error error;

    listing->pause = is_blocked ? fmin(2 * listing->pause + FIRST_PAUSE, LONGEST_PAUSE) : 0;
    if (is_blocked) {
        go_on(listing);
    } else if (listing->report) {
        report_read(listing->report, on_page, listing);
    } else {
        journal_settle(listing->pool->journal);
        json_t *found = filter_read(listing->filter, listing->pool->store, &error);

        on_page(listing, found, &error);
        json_decref(found);
    }
}

static void on_turn(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct listing *listing = watcher->data;

    requests_take_turn(listing->pool->requests, call_uid(listing->call),
                       (struct turn){read_page, .item = listing});
}

static int check_count(const struct listings *listings, const struct call *call,
                       struct error *error)
{
    int type = frame_type(call_frame(call));
    int most = type == POOL_RECORDS ? MOST_REPORTS : MOST_LISTINGS, count = 0;

    for (size_t i = 0; i < listings->all.count; i++) {
        const struct call *other = ((const struct listing *)queue_at(&listings->all, i))->call;

        count += call_uid(other) == call_uid(call) && frame_type(call_frame(other)) == type;
    }
    return count < most
               ? 0
               : error_set(error, "a user can have at most %d such listings under way", most);
}

int listings_start(struct pool *pool, struct call *call, struct error *error)
{
    int type = frame_type(call_frame(call));
    int64_t limit = wire_int64(call_body(call), "limit");
    struct report *report = NULL;

    if (pool->cluster && check_count(pool->listings, call, error) < 0)
        return -1;
    struct filter *filter = filter_create(call_body(call), type == POOL_QUEUE, error);
    if (!filter || (type == POOL_RECORDS &&
                    !(report = report_create(requests_central(pool->requests), filter, error)))) {
        filter_destroy(filter);
        return -1;
    }
    struct listing *listing = xmalloc(sizeof *listing);
    *listing = (struct listing){pool, call, filter, report, limit > 0 ? limit : INT64_MAX};
    ev_init(&listing->turn, on_turn);
    listing->turn.data = listing;
    queue_push(&pool->listings->all, listing);
    read_page(NULL, listing);
    return 0;
}
