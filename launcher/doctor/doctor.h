/* Examines all of a request's hosts at once, within a time limit. */
#pragma once

#include "alloc/request.h"

struct doctor_order {
    struct request *request; /* with one part, which need not have a program */
    double timeout;          /* in seconds; 0 for the default */
    bool json;
};

/* Prints the findings, and returns the exit status. */
int doctor_run(const struct doctor_order *order);
