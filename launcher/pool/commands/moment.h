/* Points in time as users type them. */
#pragma once

#include "base/error.h"

/* Reads `now`, `today` or `tomorrow`, with an optional +DURATION or -DURATION as a time limit is
 * written; YYYY-MM-DD[THH:MM[:SS]][Z or +HH:MM]; or HH:MM[:SS], which is today's. Times are
 * seconds since 1970. */
int moment_parse(const char *text, double now, double *moment, struct error *error);

/* The same, but a time of day that has passed is tomorrow's. */
int moment_parse_coming(const char *text, double now, double *moment, struct error *error);

double moment_now(void);
