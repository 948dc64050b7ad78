/* The ranks on this node that a question is about, each with the process that does its work. */
#pragma once

#include "launcher/agent/company.h"

struct subject {
    int rank; /* as in labels */
    pid_t leader;
    /* Behind a wrapper it is the outermost process that has an MPI library or is in state D, or
     * else the childless one that has computed most. */
    struct relative process;
    double cpu_seconds; /* these two are of all the rank's processes */
    int64_t resident_bytes;
};

/* Returns the living ones, for the caller to free. The answer covers them all from then on, and
 * excuses the others. The company may be NULL. */
struct subject *subjects_find(const struct node *node, const struct company *company,
                              const json_t *question, json_t *answer, size_t *count);

/* Whether the launch is a daemon of an MPI library's own launcher, whose ranks are the subjects. */
bool subjects_are_foreign(const struct company *company);

/* The size of the world of those ranks, or 0 while none runs. */
int subjects_foreign_size(const struct node *node);

/* Whether that is the name of an MPI library's file. */
bool subjects_is_mpi_library(const char *name);
