#include "pool/bookings.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/wire.h"
#include "pool/course.h"
#include "pool/jobs.h"
#include "pool/journal.h"
#include "pool/people.h"
#include "pool/store.h"

struct bookings {
    struct pool *pool;
    ev_timer sweep; /* at the end of the next one */
};

static void cancel_if_stranded(void *context, struct job *job)
{
    const json_t *lasting = context;

    if (job->state != JOB_PENDING || job_is_step(job))
        return;
    json_t *terms = job_terms(job);
    const char *name = wire_name(terms, "reservation");
    if (*name && !json_object_get(lasting, name)) {
        char *reason = xasprintf("its reservation %s is gone", name);

        course_stop(job, JOB_CANCELLED, reason);
        free(reason);
    }
    json_decref(terms);
}

static void sweep_after(struct bookings *bookings, double seconds)
{
    ev_timer_stop(bookings->pool->loop, &bookings->sweep);
    ev_timer_set(&bookings->sweep, seconds, 0);
    ev_timer_start(bookings->pool->loop, &bookings->sweep);
}

static void on_sweep(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct bookings *bookings = watcher->data;
    json_t *rows = scheduler_list_reservations(bookings->pool->scheduler);
    json_t *lasting = json_object();
    double now = ev_time();
    double next = INFINITY;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        if (wire_real(row, "end_time") <= now)
            continue;
        json_object_set_new(lasting, wire_name(row, "name"), json_true());
        next = fmin(next, wire_real(row, "end_time"));
    }
    jobs_visit(bookings->pool->jobs, cancel_if_stranded, lasting);
    if (isfinite(next))
        sweep_after(bookings, next - now);
    json_decref(lasting);
    json_decref(rows);
}

struct bookings *bookings_create(struct pool *pool, struct error *error)
{
    json_t *rows = store_read(
        pool->store, "SELECT description AS row_json FROM reservations WHERE end_time > :now",
        json_pack("{sf}", "now", ev_time()), error);

    if (!rows)
        return NULL;
    struct bookings *bookings = xcalloc(1, sizeof *bookings);
    bookings->pool = pool;
    ev_init(&bookings->sweep, on_sweep);
    bookings->sweep.data = bookings;
    for (size_t i = 0; i < json_array_size(rows); i++)
        scheduler_restore_reservation(pool->scheduler,
                                      json_object_get(json_array_get(rows, i), "row"));
    json_decref(rows);
    sweep_after(bookings, 0);
    return bookings;
}

void bookings_destroy(struct bookings *bookings)
{
    if (bookings)
        ev_timer_stop(bookings->pool->loop, &bookings->sweep);
    free(bookings);
}

static int commit(struct pool *pool, struct error *error)
{
    journal_reschedule(pool->journal);
    sweep_after(pool->bookings, 0);
    return store_commit(pool->store, error);
}

int bookings_add(struct pool *pool, struct call *call, struct error *error)
{
    struct config_people allowed = people_from_json(call_body(call));
    json_t *row = people_check(&allowed, error) < 0
                      ? NULL
                      : scheduler_reserve(pool->scheduler, call_body(call), ev_time(), error);
    struct error ignored;

    config_release_people(&allowed);
    if (!row)
        return -1;
    store_write(pool->store, "INSERT OR REPLACE INTO reservations VALUES (:name, :end_time, :row)",
                json_pack("{ss sf sO}", "name", wire_name(row, "name"), "end_time",
                          wire_real(row, "end_time"), "row", row));
    if (commit(pool, error) < 0) {
        scheduler_unreserve(pool->scheduler, wire_name(row, "name"), &ignored);
        json_decref(row);
        return -1;
    }
    call_reply(call, row);
    return 0;
}

int bookings_delete(struct pool *pool, struct call *call, struct error *error)
{
    if (scheduler_unreserve(pool->scheduler, wire_name(call_body(call), "name"), error) < 0)
        return -1;
    store_write(pool->store, "DELETE FROM reservations WHERE name = :name",
                json_incref(call_body(call)));
    if (commit(pool, error) < 0)
        return error_set(error, "the reservation is gone only until the pool restarts: %s",
                         error->text);
    call_reply(call, NULL);
    return 0;
}
