/* How a job's failures end it and set its status, in the manner of one launcher or another. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum convention {
    CONVENTION_MUSTER,
    CONVENTION_SRUN,
    CONVENTION_OPENMPI,
    CONVENTION_HYDRA,
    CONVENTION_POE,
};

int convention_parse(const char *name, enum convention *convention, struct error *error);

/* Whether the other ranks run on after one has failed with this status, in a job without MPI. */
bool convention_tolerates(enum convention convention, int status);

/* The job's status when a further rank has failed. `so_far` is 0 before the first. */
int convention_add_failure(enum convention convention, int so_far, int status);

/* What takes the place of a status that Muster has chosen itself, from 124 to 127. */
int convention_own_status(enum convention convention, int status);
