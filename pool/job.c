#include "pool/job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/hostrange.h"
#include "base/memory.h"
#include "base/wire.h"
#include "pool/client.h"
#include "pool/dependency.h"
#include "pool/holders.h"
#include "pool/jobs.h"
#include "pool/store.h"
#include "pool/tasks.h"

static const char *const state_names[] = {"pending",   "running", "completed",     "failed",
                                          "cancelled", "timeout", "out_of_memory", "node_failed"};

struct job *job_create(struct pool *pool, struct id id, enum job_kind kind, uid_t uid,
                       struct job *parent)
{
    struct job *job = xmalloc(sizeof *job);

    *job = (struct job){pool, id, kind, .uid = uid, .submit_time = ev_time(), .parent = parent};
    if (parent) {
        queue_push(&parent->children, job);
        parent->active++;
    } else {
        jobs_add(pool->jobs, job);
    }
    if (kind == JOB_HELD)
        holders_add(job);
    return job;
}

void job_destroy(struct job *job)
{
    if (!job)
        return;
    while (job->children.count > 0)
        job_destroy(queue_at(&job->children, 0));
    if (job->parent) {
        queue_remove(&job->parent->children, job);
        job->parent->active -= !job_has_ended(job);
    } else {
        jobs_remove(job->pool->jobs, job);
    }
    holders_remove(job);
    job_leave_queue(job);
    scheduler_release(job->pool->scheduler, job->lease);
    call_destroy(job->caller);
    tasks_destroy(job->tasks);
    queue_release(&job->children);
    json_decref(job->watchers);
    json_decref(job->grant);
    json_decref(job->doors);
    json_decref(job->outcome);
    json_decref(job->gathered);
    json_decref(job->parsed);
    free(job->terms);
    free(job->partition);
    free(job->reason);
    free(job);
}

void job_leave_queue(struct job *job)
{
    scheduler_withdraw(job->pool->scheduler, job->ticket);
    dependency_destroy(job->dependency);
    if (job->alarm)
        ev_periodic_stop(job->pool->loop, job->alarm);
    free(job->alarm);
    job->ticket = NULL;
    job->dependency = NULL;
    job->alarm = NULL;
}

const char *job_state_name(enum job_state state)
{
    return state_names[state];
}

int job_parse_state(const char *name, enum job_state *state, struct error *error)
{
    for (size_t i = 0; i < LENGTH(state_names); i++) {
        if (strcmp(state_names[i], name) == 0) {
            *state = (enum job_state)i;
            return 0;
        }
    }
    return error_set(error,
                     "'%.100s' is not a state: use pending, running, completed, failed, "
                     "cancelled, timeout, out_of_memory or node_failed",
                     name);
}

bool job_has_ended(const struct job *job)
{
    return job->state > JOB_RUNNING;
}

bool job_is_step(const struct job *job)
{
    return job->id.step != ID_NONE;
}

json_t *job_terms(const struct job *job)
{
    const struct job *whole = job->terms ? job : job->parent;

    return whole->parsed ? json_incref(whole->parsed)
                         : json_loads(whole->terms, JSON_ALLOW_NUL, NULL);
}

int job_make_order(struct job *job, const json_t *terms, struct demand *demand, struct order *order,
                   struct error *error)
{
    const json_t *asked = json_object_get(terms, "demand");
    int result = demand_from_json(demand, asked, error);

    *order = (struct order){demand,
                            wire_name(terms, "partition"),
                            wire_name(terms, "reservation"),
                            wire_real(terms, "time_limit"),
                            wire_int(terms, "priority"),
                            job->id.number,
                            job_is_step(job) ? job->parent->lease : NULL,
                            job,
                            wire_name(terms, "user"),
                            wire_name(terms, "account")};
    if (order->within)
        demand->cores = wire_int(asked, "cores");
    if (order->time_limit < 0)
        return error_set(error, "a time limit cannot be negative");
    return result;
}

int job_count_granted(const struct job *job, const char *member)
{
    int sum = 0;

    for (size_t i = 0; i < json_array_size(job->grant); i++)
        sum += wire_int(json_array_get(job->grant, i), member);
    return sum;
}

json_t *job_list_nodes(const struct job *job)
{
    struct strv names = {0};

    for (size_t i = 0; i < json_array_size(job->grant); i++)
        strv_add(&names, wire_name(json_array_get(job->grant, i), "node"));
    char *list = job->grant ? hostrange_compress(&names) : NULL;
    json_t *text = wire_from_text(list);
    free(list);
    strv_release(&names);
    return text;
}

const char *job_first_node(const struct job *job)
{
    return wire_name(json_array_get(job->grant, 0), "node");
}

json_t *job_grant_on(const struct job *job, const char *node)
{
    for (size_t i = 0; i < json_array_size(job->grant); i++)
        if (strcmp(wire_name(json_array_get(job->grant, i), "node"), node) == 0)
            return json_array_get(job->grant, i);
    return NULL;
}

static json_t *count_or_null(double count)
{
    return count > 0 ? json_integer((json_int_t)fmin(count, 0x1p62)) : json_null();
}

/* What it was granted, or else the least that it asks for. */
static void add_size(json_t *row, const struct job *job, const json_t *demand)
{
    double each = fmax(wire_int(demand, "ranks_per_node"), 1);
    double nodes = fmax(wire_int(demand, "least_nodes"), 1);
    double ranks = wire_int(demand, "ranks") ? wire_int(demand, "ranks") : nodes * each;
    double cores = ranks * fmax(wire_int(demand, "cores"), 1);

    if (wire_int(demand, "ranks_per_node"))
        nodes = fmax(nodes, ceil(ranks / each));
    if (job->grant) {
        nodes = fmax((double)json_array_size(job->grant), 1);
        ranks = job_count_granted(job, "ranks");
        cores = job_count_granted(job, "cores");
    }
    double memory = wire_real(demand, "memory")
                        ? wire_real(demand, "memory")
                        : wire_real(demand, "memory_per_core") * ceil(cores / nodes);
    double gpus = fmax(nodes * wire_int(demand, "gpus"), ranks * wire_int(demand, "gpus_per_rank"));

    json_object_set_new(row, "node_count", count_or_null(nodes));
    json_object_set_new(row, "ranks", count_or_null(ranks));
    json_object_set_new(row, "cores", count_or_null(fmin(cores, INT32_MAX)));
    json_object_set_new(row, "gpus", json_integer((json_int_t)gpus));
    json_object_set_new(row, "memory_bytes", count_or_null(memory));
}

json_t *job_describe(const struct job *job, json_t *terms)
{
    static const char *const texts[] = {"user",    "account",   "reservation",
                                        "comment", "directory", "command",
                                        "output",  "error",     "dependency"};
    double limit = job->grant ? job->time_limit : wire_real(terms, "time_limit");
    json_t *row =
        json_pack("{ss ss sI ss? si so sf so so}", "name", wire_name(terms, "name"), "state",
                  job_state_name(job->state), "uid", (json_int_t)job->uid, "partition",
                  job->partition, "priority", wire_int(terms, "priority"), "nodes",
                  job_list_nodes(job), "submit_time", job->submit_time, "start_time",
                  job->start_time > 0 ? json_real(job->start_time) : json_null(), "time_limit",
                  limit > 0 ? json_real(limit) : json_null());

    for (size_t i = 0; i < LENGTH(texts); i++)
        json_object_set_nocheck(row, texts[i],
                                *wire_name(terms, texts[i]) ? json_object_get(terms, texts[i])
                                                            : json_null());
    add_size(row, job, json_object_get(terms, "demand"));
    return row;
}

/* What a restart needs beyond the accounting columns. */
static json_t *describe_live(const struct job *job, json_t *terms)
{
    return json_pack("{si sO* si si sO* sf ss so sO* sO*}", "kind", job->kind, "terms",
                     job->terms ? terms : NULL, "steps", job->steps, "at_once", job->at_once,
                     "grant", job->grant, "time_limit", job->time_limit, "fate",
                     job_state_name(job->fate), "reason", wire_from_text(job->reason), "outcome",
                     job->outcome, "gathered", job->gathered);
}

void job_save(const struct job *job)
{
    json_t *terms = job_terms(job);
    json_t *row = job_describe(job, terms);
    char *tasks = job->tasks ? tasks_format(job->tasks) : NULL;

    if (job_has_ended(job))
        json_object_update_missing(row, job->outcome);
    else
        json_object_set_new(row, "live", describe_live(job, terms));
    json_object_update_new(row, id_to_row(job->id));
    json_object_update_new(row, json_pack("{ss? si sf}", "tasks", tasks, "attempts", job->attempts,
                                          "end_time", job->end_time));
    store_write(job->pool->store,
                "INSERT OR REPLACE INTO jobs VALUES (:number, :task, :step, :tasks, :uid, :name,"
                " :state, :partition, :nodes, :cores, :attempts, :submit_time, :start_time,"
                " nullif(:end_time, 0), :exit_status, :reason, :user_seconds, :system_seconds,"
                " :peak_memory_bytes, :frequency_khz, :energy_joules, :user, :account,"
                " :reservation, :priority, :time_limit, :node_count, :ranks, :gpus, :memory_bytes,"
                " :comment, :directory, :command, :output, :error, :dependency, :live)",
                row);
    free(tasks);
    json_decref(terms);
}

static int load_live(struct job *job, const json_t *live, struct error *error)
{
    job->terms = json_dumps(json_object_get(live, "terms"), JSON_COMPACT);
    job->steps = wire_int(live, "steps");
    job->at_once = wire_int(live, "at_once");
    job->grant = json_incref(json_object_get(live, "grant"));
    job->time_limit = wire_real(live, "time_limit");
    job->reason = wire_to_text(json_object_get(live, "reason"));
    job->outcome = json_incref(json_object_get(live, "outcome"));
    job->gathered = json_incref(json_object_get(live, "gathered"));
    if (!job->terms && !job->parent)
        return error_set(error, "its request is missing");
    return job_parse_state(wire_name(live, "fate"), &job->fate, error);
}

struct job *job_load(struct pool *pool, const json_t *row, struct error *error)
{
    const json_t *live = json_object_get(row, "live");
    const char *tasks = wire_name(row, "tasks");
    const char *partition = json_string_value(json_object_get(row, "partition"));
    struct id id = id_from_row(row);
    struct id above = {id.number, id.step == ID_NONE ? ID_NONE : id.task, ID_NONE};
    struct job *job = job_create(pool, id, (enum job_kind)wire_int(live, "kind"),
                                 (uid_t)wire_int64(row, "uid"), jobs_find(pool->jobs, above));

    job->partition = partition ? xstrdup(partition) : NULL;
    job->attempts = wire_int(row, "attempts");
    job->submit_time = wire_real(row, "submit_time");
    job->start_time = wire_real(row, "start_time");
    job->stored = true;
    if (job->kind == JOB_ARRAY)
        job->tasks = *tasks ? tasks_parse(tasks, NULL, error) : tasks_create();
    if ((job->kind != JOB_ARRAY || job->tasks) && load_live(job, live, error) == 0 &&
        job_parse_state(wire_name(row, "state"), &job->state, error) == 0)
        return job;
    error_set(error, "the pool's record of job %s is damaged: %s", id_format(id).text, error->text);
    job_destroy(job);
    return NULL;
}
