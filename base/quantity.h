/* Numbers, durations and signals as users type them. */
#pragma once

#include "base/error.h"

/* A whole decimal number from `least` to `most`. */
int quantity_parse_int(const char *text, int least, int most, int *value, struct error *error);

/* A duration in seconds: a decimal number, with an optional unit s, m, h or d. */
int quantity_parse_seconds(const char *text, double *seconds, struct error *error);

/* A time limit: srun's M, M:S, H:M:S, D-H, D-H:M and D-H:M:S, or a number with a unit.
 * "0", "unlimited" and "infinite" give 0. */
int quantity_parse_time_limit(const char *text, double *seconds, struct error *error);

/* A signal's number, or its name with or without SIG, in any case. */
int quantity_parse_signal(const char *text, int *number, struct error *error);

/* "SIGTERM", or "signal 40". The caller frees the result. */
char *quantity_signal_name(int number);
