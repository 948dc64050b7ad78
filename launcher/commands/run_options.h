/* The command line of `muster run`. */
#pragma once

#include "alloc/request.h"

/* Fills in a new request. A negative result is for options_status(). */
int run_options_parse(struct request *request, int argc, char **argv, struct error *error);
