#include "pool/access.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/wire.h"
#include "launcher/pool/protocol.h"
#include "pool/jobs.h"
#include "pool/people.h"
#include "pool/requests.h"
#include "pool/store.h"

/* The requests that any user may make. */
static const struct rule {
    enum pool_message type;
    const char *jobs; /* the member that names jobs, which must be the caller's; or NULL */
    bool joins; /* it runs as the job's user, or speaks for the job: not even for administrators */
} rules[] = {
    {POOL_SUBMIT},
    {POOL_ESTIMATE},
    {POOL_HOLD, "within", true},
    {POOL_RESUME, "id", true},
    {POOL_OPEN, "id", true},
    {POOL_RELEASE, "id", true},
    {POOL_WAIT, "ids"},
    {POOL_CANCEL, "ids"},
    {POOL_QUEUE},
    {POOL_ACCT},
    {POOL_RECORDS},
    {POOL_NODES},
    {POOL_RESERVATIONS},
    {POOL_STATUS},
    {POOL_CLUSTERS},
};

/* What a shared queue needs. The rest of another's row becomes null. */
static const char *const shown[] = {
    "id",
    "cluster",
    "name",
    "state",
    "user",
    "uid",
    "account",
    "partition",
    "reservation",
    "priority",
    "submit_time",
    "begin",
    "expected_start_time",
    "start_time",
    "end_time",
    "time_limit",
    "nodes",
    "node_count",
    "ranks",
    "cores",
    "gpus",
    "memory_bytes",
    "cause",
    "why",
};

bool access_is_administrator(struct pool *pool, uid_t uid)
{
    return !pool->cluster || uid == 0 || uid == geteuid() ||
           people_among(requests_people(pool->requests), uid,
                        &scheduler_config(pool->scheduler)->administrators);
}

bool access_owns(const struct pool *pool, uid_t caller, uid_t owner)
{
    return !pool->cluster || caller == owner;
}

/* A job that never was passes, for the request's own error. */
static int check_number(struct pool *pool, uid_t caller, int64_t number, struct error *error)
{
    struct id id = {number, ID_NONE, ID_NONE};
    const struct job *job = jobs_find(pool->jobs, id);
    int64_t owner = job ? job->uid : caller;

    if (!job) {
        json_t *rows =
            store_read(pool->store, "SELECT uid FROM jobs WHERE number = :number LIMIT 1",
                       id_to_row(id), error);

        if (!rows)
            return -1;
        if (json_array_size(rows) > 0)
            owner = wire_int64(json_array_get(rows, 0), "uid");
        json_decref(rows);
    }
    return owner == caller ? 0
                           : error_set(error, "permission denied: job %lld belongs to another user",
                                       (long long)number);
}

/* Every form of ID starts with its job's number. */
static int check_jobs(struct pool *pool, uid_t caller, const json_t *named, struct error *error)
{
    struct strv ids = {0};
    int64_t last = 0;
    int result = 0;

    if (json_is_string(named))
        strv_add(&ids, json_string_value(named));
    wire_to_strv(named, &ids);
    for (size_t i = 0; result == 0 && i < ids.count; i++) {
        int64_t number = strtoll(ids.items[i], NULL, 10);

        if (number > 0 && number < jobs_next_number(pool->jobs) && number != last)
            result = check_number(pool, caller, number, error);
        last = number;
    }
    strv_release(&ids);
    return result;
}

static int check_users(struct pool *pool, const struct call *call, struct error *error)
{
    struct strv users = {0};
    int result = 0;

    wire_to_strv(json_object_get(call_body(call), "users"), &users);
    for (size_t i = 0; result == 0 && i < users.count; i++)
        if (!people_among(requests_people(pool->requests), call_uid(call),
                          &(struct config_people){{&users.items[i], 1}}))
            result = error_set(error, "permission denied: the jobs of '%.100s' are not yours",
                               users.items[i]);
    strv_release(&users);
    return result;
}

int access_check(struct pool *pool, const struct call *call, struct error *error)
{
    const struct rule *rule = NULL;

    if (!pool->cluster)
        return 0;
    for (size_t i = 0; i < LENGTH(rules); i++)
        if ((int)rules[i].type == frame_type(call_frame(call)))
            rule = &rules[i];
    if (rule && !rule->jobs)
        return 0;
    if (!(rule && rule->joins) && access_is_administrator(pool, call_uid(call)))
        return 0;
    if (!rule)
        return error_set(error, "permission denied: that is for the administrators of %s",
                         pool->cluster);
    if (check_users(pool, call, error) < 0)
        return -1;
    return check_jobs(pool, call_uid(call), json_object_get(call_body(call), rule->jobs), error);
}

static bool is_shown(const char *key)
{
    for (size_t i = 0; i < LENGTH(shown); i++)
        if (strcmp(shown[i], key) == 0)
            return true;
    return false;
}

bool access_veil(struct pool *pool, uid_t caller, json_t *row)
{
    if (access_owns(pool, caller, (uid_t)wire_int64(row, "uid")) ||
        access_is_administrator(pool, caller))
        return true;
    for (void *at = json_object_iter(row); at; at = json_object_iter_next(row, at))
        if (!is_shown(json_object_iter_key(at)))
            json_object_iter_set_new(row, at, json_null());
    return !strchr(wire_name(row, "id"), '.'); /* a step is the inside of a job */
}
