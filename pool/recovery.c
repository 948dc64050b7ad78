#include "pool/recovery.h"

#include "pool/course.h"
#include "pool/doors.h"
#include "pool/holders.h"
#include "pool/jobs.h"
#include "pool/store.h"
#include "pool/usage.h"

static int load_jobs(struct pool *pool, struct error *error)
{
    struct id last = {0};
    size_t loaded;

    do {
        json_t *rows = store_read(pool->store,
                                  "SELECT " JOB_LIVE_COLUMNS " FROM jobs INDEXED BY live_jobs"
                                  " WHERE end_time IS NULL"
                                  " AND (number, task, step) > (:number, :task, :step)"
                                  " ORDER BY number, task, step LIMIT 256",
                                  id_to_row(last), error);

        for (loaded = 0; json_array_get(rows, loaded); loaded++) {
            if (!job_load(pool, json_array_get(rows, loaded), error))
                break;
            last = id_from_row(json_array_get(rows, loaded));
        }
        bool failed = !rows || loaded < json_array_size(rows);
        json_decref(rows);
        if (failed)
            return -1;
    } while (loaded > 0);
    return 0;
}

static void restore_lease(void *context, struct job *job)
{
    struct demand demand;
    struct order order;
    struct error ignored; /* it was checked when it came */

    if (job->state != JOB_RUNNING)
        return;
    json_t *terms = job_terms(job);
    job_make_order(job, terms, &demand, &order, &ignored);
    order.time_limit = job->time_limit;
    job->lease = scheduler_restore(job->pool->scheduler, &order, job->grant, job->start_time);
    lease_set_id(job->lease, id_format(job->id).text);
    job->told = job->admitted = true;
    doors_assume(job);
    demand_release(&demand);
    json_decref(terms);
}

static void take_up(void *context, struct job *job)
{
    if (job->outcome) {
        course_advance(job);
        return;
    }
    if (job->kind == JOB_HELD)
        holders_await(job);
    if (job->kind == JOB_HELD && job->state == JOB_RUNNING)
        holders_start(job);
    else if (job->kind != JOB_HELD && job->state == JOB_PENDING)
        course_admit(job);
}

int recovery_run(struct pool *pool, struct error *error)
{
    if (usage_load(pool, error) < 0 || load_jobs(pool, error) < 0)
        return -1;
    jobs_visit(pool->jobs, restore_lease, NULL);
    jobs_visit(pool->jobs, take_up, NULL);
    holders_collect(pool->holders);
    return 0;
}
