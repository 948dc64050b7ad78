/* Points in time as Slurm's users type them. */
#pragma once

#include "base/error.h"

/* Reads what moment_parse() does, but an offset counts seconds, or has a unit such as `hours`. It
 * also reads `midnight`, `noon`, MM/DD[/YY][-HH:MM[:SS]], and MMDD[YY]. */
int times_parse(const char *text, double now, double *moment, struct error *error);

/* Both are for Muster's own options. The caller frees the result. */
char *times_translate(const char *text, double now);
char *times_spell(double moment);
