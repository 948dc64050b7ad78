#include "pool/doors.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/wire.h"
#include "launcher/pool/protocol.h"
#include "pool/course.h"
#include "pool/jobs.h"
#include "pool/members.h"

struct opening {
    int64_t ask;
    struct call *call;
    json_t *doors;   /* the reply's, in the order of the request */
    json_t *awaited; /* those without an answer, by node */
};

struct doors {
    struct pool *pool;
    struct queue openings;
    int64_t last_ask;
};

struct doors *doors_create(struct pool *pool)
{
    struct doors *doors = xcalloc(1, sizeof *doors);

    doors->pool = pool;
    return doors;
}

static void destroy_opening(struct opening *opening)
{
    call_destroy(opening->call);
    json_decref(opening->doors);
    json_decref(opening->awaited);
    free(opening);
}

void doors_destroy(struct doors *doors)
{
    if (!doors)
        return;
    while (doors->openings.count > 0)
        destroy_opening(queue_pop(&doors->openings));
    queue_release(&doors->openings);
    free(doors);
}

static void reply_or_keep(struct doors *doors, struct opening *opening)
{
    if (json_object_size(opening->awaited) > 0) {
        queue_push(&doors->openings, opening);
        return;
    }
    call_send(opening->call, POOL_REPLY, json_pack("{sO}", "doors", opening->doors));
    destroy_opening(opening);
}

static void remember(struct job *job, const char *node)
{
    if (!job->doors)
        job->doors = json_object();
    json_object_set_new(job->doors, node, json_true());
}

/* A cluster's node keeps a job's cgroup from step to step, so it must hear of the job's end too. */
static void add_confinement(struct job *job, const char *node, const struct call *call,
                            json_t *order)
{
    struct job *whole = job_is_step(job) ? job->parent : job;
    json_t *terms = job_terms(job);
    const json_t *demand = json_object_get(terms, "demand");
    json_int_t windows =
        wire_bool(demand, "dedicated")
            ? -1
            : wire_int64(demand, "windows") * wire_int(job_grant_on(job, node), "ranks");

    if (!job->caller || call_client(job->caller) != call_client(call))
        windows = 0; /* whoever only looks into the job takes none */
    remember(whole, node);
    json_object_update_new(order, json_pack("{sI sO* sI ss}", "uid", (json_int_t)whole->uid, "job",
                                            job_grant_on(whole, node), "windows", windows,
                                            "frequency", wire_name(call_body(call), "frequency")));
    json_decref(terms);
}

static void knock(struct job *job, struct opening *opening, const char *name)
{
    struct member *node = members_find_up(job->pool->members, name);
    json_t *grant = job_grant_on(job, name);
    json_t *door = json_pack("{ss}", "node", name);

    json_array_append_new(opening->doors, door);
    if (!grant || !node || json_object_get(opening->awaited, name)) {
        json_object_set_new(door, "error",
                            json_string(!grant  ? "it is not one of the job's nodes"
                                        : !node ? "the pool has no link to it"
                                                : "it is named twice"));
        return;
    }
    json_object_set(opening->awaited, name, door);
    remember(job, name);
    json_t *order =
        json_pack("{so sI sO ss}", "id", id_to_json(job->id), "ask", (json_int_t)opening->ask,
                  "grant", grant, "command", wire_name(call_body(opening->call), "command"));
    if (job->pool->cluster)
        add_confinement(job, name, opening->call, order);
    member_send(node, POOL_DOOR, order);
}

static const char *name_at(const json_t *names, size_t index)
{
    const char *name = json_string_value(json_array_get(names, index));

    return name ? name : "";
}

int doors_open(struct pool *pool, struct call *call, struct error *error)
{
    const char *id = wire_name(call_body(call), "id");
    const json_t *names = json_object_get(call_body(call), "nodes");
    struct job *job = jobs_find_named(pool->jobs, id);

    if (!job || job->state != JOB_RUNNING || job->outcome || job->fate != JOB_PENDING)
        return error_set(error, "job %.50s is not running", id);
    for (size_t i = 0; i < json_array_size(names); i++)
        if (members_is_joining(pool->members, name_at(names, i)))
            return error_set(error, "%s has not joined the pool yet", name_at(names, i));
    struct opening *opening = xmalloc(sizeof *opening);
    *opening = (struct opening){++pool->doors->last_ask, call, json_array(), json_object()};
    for (size_t i = 0; i < json_array_size(names); i++)
        knock(job, opening, name_at(names, i));
    reply_or_keep(pool->doors, opening);
    return 0;
}

void doors_answer(struct doors *doors, const char *node, const json_t *answer)
{
    for (size_t left = doors->openings.count; left > 0; left--) {
        struct opening *opening = queue_pop(&doors->openings);
        json_t *door = json_object_get(opening->awaited, node);

        if (door && (!answer || wire_int64(answer, "ask") == opening->ask)) {
            if (json_object_get(answer, "line"))
                json_object_set(door, "line", json_object_get(answer, "line"));
            else
                json_object_set_new(door, "error",
                                    json_string(answer ? wire_name(answer, "error")
                                                       : "the pool has lost its link to it"));
            json_object_del(opening->awaited, node);
        }
        reply_or_keep(doors, opening);
    }
}

void doors_assume(struct job *job)
{
    for (size_t i = 0; i < json_array_size(job->grant); i++) {
        const char *node = wire_name(json_array_get(job->grant, i), "node");

        if (members_find(job->pool->members, node))
            remember(job, node);
    }
}

void doors_close(struct job *job)
{
    const char *node;
    json_t *unused;

    json_object_foreach (job->doors, node, unused) {
        member_send(members_find_up(job->pool->members, node), POOL_KILL,
                    json_pack("{so sb}", "id", id_to_json(job->id), "ask", true));
    }
}

void doors_forget(struct job *job, const char *node)
{
    json_object_del(job->doors, node);
    course_advance(job);
}
