/* The command line of `muster run`. */
#pragma once

#include "alloc/request.h"
#include "launcher/options.h"

/* Fills in a new request. A negative result is for options_status(). */
int run_options_parse(struct request *request, int argc, char **argv, struct error *error);
/* The same for a command that has a table of its own besides, and needs no program. */
int run_options_parse_for(const struct option_table *command, void *target, struct request *request,
                          int argc, char **argv, struct error *error);

/* For a command that has only some of these options, with its own help: gives each row the function
 * of its name. Their target is a request with a part, which the second call then completes. */
void run_options_lend(struct option_row *rows);
int run_options_complete(struct request *request, struct error *error);

bool run_options_is_for_each_program(const char *name);
