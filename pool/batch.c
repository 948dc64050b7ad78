#include "pool/batch.h"

#include <stdlib.h>
#include <string.h>

#include "base/env.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/pool/protocol.h"
#include "launcher/pool/surroundings.h"
#include "pool/course.h"
#include "pool/doors.h"
#include "pool/folder.h"
#include "pool/jobs.h"
#include "pool/members.h"

struct review {
    const char *node;
    json_t *running; /* by their IDs, the jobs whose present attempts the node has */
    bool is_new;
};

static json_t *list_variables(const struct job *job, const json_t *terms)
{
    struct strv env = {0};
    char *name = wire_text(terms, "name");
    char *folder = folder_path(job->pool->folder, NULL);

    surroundings_describe(id_format(job->id).text, job->pool->cluster, job->partition, job->grant,
                          &env);
    env_set(&env, "MUSTER_JOB_NAME", "%s", name);
    if (!job->pool->cluster)
        env_set(&env, POOL_VARIABLE, "%s", folder);
    if (job->parent) {
        env_set(&env, "MUSTER_ARRAY_JOB_ID", "%lld", (long long)job->id.number);
        env_set(&env, "MUSTER_ARRAY_TASK_ID", "%d", job->id.task);
    }
    json_t *variables = wire_from_strv(&env);
    strv_release(&env);

    free(folder);
    free(name);
    return variables;
}

void batch_send(struct job *job)
{
    struct member *node = members_find_up(job->pool->members, job_first_node(job));
    struct error error;

    if (!node || job->outcome)
        return;
    if (member_store_script(node, job->id.number, &error) < 0) {
        course_abandon(job, JOB_FAILED, error.text);
        return;
    }
    json_t *terms = job_terms(job);
    job->told = true;
    member_send(node, POOL_RUN,
                json_pack("{so sI si so ss sO so sf sO* sO* sO* sO*}", "id", id_to_json(job->id),
                          "uid", (json_int_t)job->uid, "attempt", job->attempts, "key",
                          id_to_json((struct id){job->id.number, ID_NONE, ID_NONE}), "name",
                          wire_name(terms, "name"), "grant", json_array_get(job->grant, 0), "env",
                          list_variables(job, terms), "time_limit", job->time_limit, "grace",
                          json_object_get(terms, "grace"), "signal",
                          json_object_get(terms, "signal"), "signal_lead",
                          json_object_get(terms, "signal_lead"), "script_only",
                          json_object_get(terms, "script_only")));
    json_decref(terms);
}

void batch_signal(struct job *job, json_t *signal, bool script_only)
{
    member_send(members_find_up(job->pool->members, job_first_node(job)), POOL_KILL,
                json_pack("{so sO* sb}", "id", id_to_json(job->id), "signal", signal, "script_only",
                          script_only));
}

/* The job of an {"id", "attempt"}, unless that attempt has been given up. */
static struct job *find_attempt(struct pool *pool, const char *node, const json_t *attempt)
{
    struct job *job = jobs_find_named(pool->jobs, wire_name(attempt, "id"));

    return job && job->kind == JOB_BATCH && job->state == JOB_RUNNING && !job->outcome &&
                   job->attempts == wire_int(attempt, "attempt") &&
                   strcmp(job_first_node(job), node) == 0
               ? job
               : NULL;
}

void batch_collect(struct pool *pool, const char *node, const json_t *ended)
{
    for (size_t i = 0; i < json_array_size(ended); i++) {
        const json_t *attempt = json_array_get(ended, i);
        struct job *job = find_attempt(pool, node, attempt);

        if (job)
            course_conclude(job, json_object_get(attempt, "outcome"));
    }
}

static bool runs_script_on(const struct job *job, const char *node)
{
    return job->kind == JOB_BATCH && strcmp(job_first_node(job), node) == 0;
}

static bool uses(const struct job *job, const char *node)
{
    return job->state == JOB_RUNNING && job_grant_on(job, node);
}

static void fail(struct job *job, const char *node)
{
    char *reason = xasprintf("the node %s was lost", node);

    if (runs_script_on(job, node))
        course_abandon(job, JOB_NODE_FAILED, reason);
    else
        course_stop(job, JOB_NODE_FAILED, reason);
    doors_forget(job, node);
    free(reason);
}

/* The same daemon keeps an attempt until its end is noted, so one that it lacks never reached it.
 */
static void reconcile(void *context, struct job *job)
{
    const struct review *review = context;

    if (!uses(job, review->node))
        return;
    bool is_there = json_object_get(review->running, id_format(job->id).text);
    if (review->is_new && job->told && !is_there) {
        fail(job, review->node);
    } else if (job->outcome) {
        doors_close(job);
    } else if (runs_script_on(job, review->node)) {
        if (job->fate != JOB_PENDING && is_there)
            batch_signal(job, NULL, false);
        else if (job->fate != JOB_PENDING)
            course_conclude(job, NULL);
        else if (!is_there && (job->told || !job->changed))
            batch_send(job);
    }
}

static bool is_open_door(struct pool *pool, const json_t *attempt)
{
    const struct job *job = jobs_find_named(pool->jobs, wire_name(attempt, "id"));

    return wire_int(attempt, "attempt") == 0 && job && job->state == JOB_RUNNING;
}

void batch_reconcile(struct pool *pool, const char *node, const json_t *report, bool is_new)
{
    const json_t *running = json_object_get(report, "running");
    struct review review = {node, json_object(), is_new};

    batch_collect(pool, node, json_object_get(report, "ended"));
    for (size_t i = 0; i < json_array_size(running); i++) {
        const json_t *attempt = json_array_get(running, i);

        if (find_attempt(pool, node, attempt))
            json_object_set_new(review.running, wire_name(attempt, "id"), json_true());
        else if (!is_open_door(pool, attempt))
            member_send(members_find_up(pool->members, node), POOL_KILL,
                        json_pack("{ss}", "id", wire_name(attempt, "id")));
    }
    jobs_visit(pool->jobs, reconcile, &review);
    json_decref(review.running);
}

static void fail_if_there(void *context, struct job *job)
{
    const struct review *review = context;

    if (uses(job, review->node))
        fail(job, review->node);
}

void batch_lose_node(struct pool *pool, const char *node)
{
    jobs_visit(pool->jobs, fail_if_there, &(struct review){node});
}
