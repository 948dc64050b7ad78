/* What a job waits for before it may start, as sbatch's --dependency writes it. */
#pragma once

#include <stdbool.h>

#include "pool/id.h"

struct dependency;

/* How far another job has come. An array has started, or succeeded, when all its tasks have. */
struct progress {
    bool started; /* or has ended without */
    bool ended;
    bool succeeded;
};

struct dependency_source {
    /* Fails for a job that never was. */
    int (*look)(void *context, struct id id, struct progress *progress, struct error *error);
    /* The number of an earlier job of the same name and user that has not ended, or 0. */
    int64_t (*namesake)(void *context);
    /* Asks for another dependency_judge() with this number, whenever that job comes further. */
    void (*watch)(void *context, int64_t number);
    void *context;
};

enum dependency_verdict {
    DEPENDENCY_WAITS,
    DEPENDENCY_MET,
    DEPENDENCY_NEVER,
    DEPENDENCY_UNKNOWN_JOB,
};

struct dependency *dependency_parse(const char *text, struct error *error);
void dependency_destroy(struct dependency *dependency);

/* Looks again at the jobs with that number, or with 0 at all. The last two verdicts set `why`. */
enum dependency_verdict dependency_judge(struct dependency *dependency, int64_t number,
                                         const struct dependency_source *source, struct error *why);

/* The first few terms that are not settled, such as `afterok:12`. The caller frees the result. */
char *dependency_describe(const struct dependency *dependency);
