/* The command line of `muster run`. */
#pragma once

#include "alloc/request.h"
#include "launcher/options.h"

/* Fills in a new request. A negative result is for options_status(). */
int run_options_parse(struct request *request, int argc, char **argv, struct error *error);
/* The same for a command that has a table of its own besides, and needs no program. */
int run_options_parse_for(const struct option_table *command, void *target, struct request *request,
                          int argc, char **argv, struct error *error);
