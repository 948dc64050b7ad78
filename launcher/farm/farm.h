/* Runs a list of lines to its end. See protocol.h. */
#pragma once

#include "alloc/request.h"
#include "launcher/farm/agenda.h"

struct farm_order {
    struct request *request; /* with one part, whose ranks are 0 for serial jobs */
    struct agenda_setting agenda;
    int most; /* jobs at once; 0 for as many as there are seats */
    int retries;
    double time_limit; /* of each job; the request has none */
};

/* Returns an exit status, and has explained it. */
int farm_run(const struct farm_order *order);
