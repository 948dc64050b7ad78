#include "pool/jobs.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/wire.h"
#include "pool/tasks.h"

struct slot {
    int64_t number;
    struct job *job; /* NULL once it is removed */
};

struct jobs {
    struct slot *slots;
    size_t count;
    size_t capacity;
    int64_t last;
    json_t *counts; /* by uid */
};

struct jobs *jobs_create(int64_t last)
{
    struct jobs *jobs = xcalloc(1, sizeof *jobs);

    jobs->last = last;
    jobs->counts = json_object();
    return jobs;
}

void jobs_destroy(struct jobs *jobs)
{
    if (!jobs)
        return;
    for (size_t i = 0; i < jobs->count; i++)
        job_destroy(jobs->slots[i].job);
    json_decref(jobs->counts);
    free(jobs->slots);
    free(jobs);
}

int64_t jobs_next_number(const struct jobs *jobs)
{
    return jobs->last + 1;
}

static void make_room(struct jobs *jobs)
{
    size_t kept = 0;

    for (size_t i = 0; i < jobs->count; i++)
        if (jobs->slots[i].job)
            jobs->slots[kept++] = jobs->slots[i];
    jobs->count = kept;
    jobs->capacity = 2 * kept + 64;
    jobs->slots = xreallocarray(jobs->slots, jobs->capacity, sizeof *jobs->slots);
}

int jobs_count_of(const struct jobs *jobs, uid_t uid)
{
    return wire_int(jobs->counts, id_format((struct id){uid, ID_NONE, ID_NONE}).text);
}

static void recount(struct jobs *jobs, uid_t uid, int change)
{
    json_object_set_new(jobs->counts, id_format((struct id){uid, ID_NONE, ID_NONE}).text,
                        json_integer(jobs_count_of(jobs, uid) + change));
}

void jobs_add(struct jobs *jobs, struct job *job)
{
    if (jobs->count == jobs->capacity)
        make_room(jobs);
    jobs->slots[jobs->count++] = (struct slot){job->id.number, job};
    recount(jobs, job->uid, 1);
    jobs->last = MAX(jobs->last, job->id.number);
}

static int compare_slots(const void *a, const void *b)
{
    const struct slot *one = a;
    const struct slot *other = b;

    return (one->number > other->number) - (one->number < other->number);
}

static struct slot *find_slot(const struct jobs *jobs, int64_t number)
{
    return jobs->count ? bsearch(&(struct slot){number}, jobs->slots, jobs->count,
                                 sizeof *jobs->slots, compare_slots)
                       : NULL;
}

void jobs_remove(struct jobs *jobs, const struct job *job)
{
    find_slot(jobs, job->id.number)->job = NULL;
    recount(jobs, job->uid, -1);
    if (!job->stored && job->id.number == jobs->last) { /* a refused job gives its number back */
        jobs->count--;
        jobs->last--;
    }
}

static struct job *find_child(const struct job *parent, struct id id)
{
    for (size_t i = 0; parent && i < parent->children.count; i++) {
        struct job *child = queue_at(&parent->children, i);

        if (child->id.task == id.task && child->id.step == id.step)
            return child;
    }
    return NULL;
}

struct job *jobs_find(const struct jobs *jobs, struct id id)
{
    const struct slot *slot = find_slot(jobs, id.number);
    struct job *job = slot ? slot->job : NULL;

    if (id.task != ID_NONE)
        job = find_child(job, (struct id){id.number, id.task, ID_NONE});
    return id.step == ID_NONE ? job : find_child(job, id);
}

struct job *jobs_find_named(const struct jobs *jobs, const char *id)
{
    struct id parsed;
    struct error ignored;

    return id_parse(id, &parsed, &ignored) == 0 ? jobs_find(jobs, parsed) : NULL;
}

static void visit_family(struct job *job, void (*visit)(void *context, struct job *job),
                         void *context)
{
    if (!job || job_has_ended(job))
        return;
    visit(context, job);
    for (size_t i = 0; i < job->children.count; i++)
        visit_family(queue_at(&job->children, i), visit, context);
}

void jobs_visit(const struct jobs *jobs, void (*visit)(void *context, struct job *job),
                void *context)
{
    for (size_t i = 0; i < jobs->count; i++)
        visit_family(jobs->slots[i].job, visit, context);
}

static void count(void *context, struct job *job)
{
    struct jobs_tally *tally = context;

    if (job->kind == JOB_ARRAY)
        tally->pending += (int64_t)tasks_count(job->tasks);
    else if (!job_is_step(job))
        ++*(job->state == JOB_PENDING ? &tally->pending : &tally->running);
}

struct jobs_tally jobs_count(const struct jobs *jobs)
{
    struct jobs_tally tally = {0};

    jobs_visit(jobs, count, &tally);
    return tally;
}
