/* The jobs that are in memory, by their numbers. */
#pragma once

#include "pool/job.h"

/* `last` is the highest number that was ever given out. */
struct jobs *jobs_create(int64_t last);
/* With the jobs in it. */
void jobs_destroy(struct jobs *jobs);

int64_t jobs_next_number(const struct jobs *jobs);

/* For job_create() and job_destroy(). Numbers must rise. */
void jobs_add(struct jobs *jobs, struct job *job);
void jobs_remove(struct jobs *jobs, const struct job *job);

/* NULL too for a task that still waits within its array. */
struct job *jobs_find(const struct jobs *jobs, struct id id);
struct job *jobs_find_named(const struct jobs *jobs, const char *id);

/* Visits all that have not ended, each before its children. The visitor may end jobs. */
void jobs_visit(const struct jobs *jobs, void (*visit)(void *context, struct job *job),
                void *context);

/* An array counts as its tasks, and steps do not count. */
struct jobs_tally {
    int64_t pending;
    int64_t running;
};

struct jobs_tally jobs_count(const struct jobs *jobs);

/* How many a user has, where an array is one. */
int jobs_count_of(const struct jobs *jobs, uid_t uid);
