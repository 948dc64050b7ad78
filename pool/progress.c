#include "pool/progress.h"

#include "base/wire.h"
#include "pool/course.h"
#include "pool/jobs.h"
#include "pool/outcome.h"
#include "pool/store.h"
#include "pool/tasks.h"

static struct job *find_top(const struct pool *pool, int64_t number)
{
    return jobs_find(pool->jobs, (struct id){number, ID_NONE, ID_NONE});
}

/* The array in which a task waits, or the unstored record of its cancellation. */
static const struct job *find_container(const struct pool *pool, struct id id)
{
    const struct job *array = find_top(pool, id.number);

    if (!array || id.task == ID_NONE || id.step != ID_NONE)
        return NULL;
    for (size_t i = 0; i < array->children.count; i++) {
        const struct job *child = queue_at(&array->children, i);

        if (tasks_contain(child->tasks, id.task))
            return child;
    }
    return tasks_contain(array->tasks, id.task) ? array : NULL;
}

static bool row_covers(const json_t *row, struct id id)
{
    struct error ignored;

    if (wire_int(row, "task") == id.task)
        return true;
    struct tasks *tasks = tasks_parse(wire_name(row, "tasks"), NULL, &ignored);
    bool covers = tasks_contain(tasks, id.task);
    tasks_destroy(tasks);
    return covers;
}

/* A new reference to the stored row that has this job, or NULL. */
static json_t *read_end(struct pool *pool, struct id id, struct error *error)
{
    static const char *const searches[] = {
        "SELECT task, state, exit_status, reason FROM jobs"
        " WHERE number = :number AND task = :task AND step = :step",
        "SELECT task, tasks, state, exit_status, reason FROM jobs WHERE number = :number"
        " AND task BETWEEN 0 AND :task AND step = :step AND tasks IS NOT NULL"};
    json_t *found = NULL;

    error_set(error, "there is no job %s", id_format(id).text);
    for (size_t i = 0; i < 2 && !found; i++) {
        json_t *rows = store_read(pool->store, searches[i], id_to_row(id), error);

        for (size_t k = 0; k < json_array_size(rows) && !found; k++)
            if (row_covers(json_array_get(rows, k), id))
                found = json_incref(json_array_get(rows, k));
        json_decref(rows);
    }
    return found;
}

int progress_look(struct pool *pool, struct id id, struct progress *progress, json_t **end,
                  struct error *error)
{
    const struct job *exact = jobs_find(pool->jobs, id);
    const struct job *job = exact ? exact : find_container(pool, id);
    enum job_state state = JOB_FAILED;

    if (job && (job->changed || !job_has_ended(job))) {
        *progress = (struct progress){job->kind == JOB_ARRAY ? tasks_count(job->tasks) == 0
                                                             : job->attempts > 0};
        return 0;
    }
    json_t *row = read_end(pool, id, error);
    if (!row)
        return -1;
    job_parse_state(wire_name(row, "state"), &state, error);
    *progress = (struct progress){true, true, state == JOB_COMPLETED};
    if (end)
        *end = json_pack("{so ss si ss}", "id", id_to_json(id), "state", job_state_name(state),
                         "exit_status", outcome_exit_status(state, row), "reason",
                         wire_name(row, "reason"));
    json_decref(row);
    return 0;
}

static int look(void *context, struct id id, struct progress *progress, struct error *error)
{
    const struct job *job = context;

    if (id.number >= job->id.number)
        return error_set(error, "there is no job %s", id_format(id).text);
    if (id.step != ID_NONE)
        return error_set(error, "a job cannot depend on a step, such as %s", id_format(id).text);
    return progress_look(job->pool, id, progress, NULL, error);
}

static int64_t find_namesake(void *context)
{
    const struct job *job = context;
    json_t *terms = job_terms(job);
    json_t *values = json_pack("{sI ss sI}", "number", (json_int_t)job->id.number, "name",
                               wire_name(terms, "name"), "uid", (json_int_t)job->uid);

    json_decref(terms);
    return store_read_number(job->pool->store,
                             "SELECT number FROM jobs INDEXED BY live_jobs WHERE end_time IS NULL"
                             " AND number < :number AND step < 0 AND name = :name AND uid = :uid"
                             " ORDER BY number DESC LIMIT 1",
                             values);
}

static void watch(void *context, int64_t number)
{
    const struct job *job = context;
    struct job *watched = find_top(job->pool, number);

    if (!job->dependency || !watched)
        return;
    if (!watched->watchers)
        watched->watchers = json_array();
    json_array_append_new(watched->watchers, json_integer(job->id.number));
}

static enum dependency_verdict judge(struct job *job, struct dependency *dependency, int64_t number,
                                     struct error *why)
{
    error_set(why, "its dependency can never be met");
    return dependency_judge(dependency, number,
                            &(struct dependency_source){look, find_namesake, watch, job}, why);
}

int progress_check(struct job *job, const char *dependency, struct error *error)
{
    struct dependency *trial = dependency_parse(dependency, error);
    bool is_valid = trial && judge(job, trial, 0, error) != DEPENDENCY_UNKNOWN_JOB;

    dependency_destroy(trial);
    return is_valid ? 0 : -1;
}

void progress_judge(struct job *job, int64_t number)
{
    struct error why;
    enum dependency_verdict verdict = judge(job, job->dependency, number, &why);

    if (verdict == DEPENDENCY_MET)
        course_enqueue(job);
    else if (verdict != DEPENDENCY_WAITS)
        course_stop(job, JOB_CANCELLED, why.text);
}

void progress_notify(struct job *job)
{
    for (size_t i = 0; i < json_array_size(job->watchers); i++) {
        struct job *watcher =
            find_top(job->pool, json_integer_value(json_array_get(job->watchers, i)));

        if (watcher && watcher->dependency)
            progress_judge(watcher, job->id.number);
    }
}
