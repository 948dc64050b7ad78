/* One thing that a check has found on one host: {"level", "check", "text", "fix"}. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* Stands for the host's name in a text, so that the same finding of many hosts is one. */
#define FINDING_HOST "\001"

enum finding_level {
    FINDING_PROBLEM, /* launches fail or hang */
    FINDING_WARNING, /* some may, or are slower */
    FINDING_NOTE,
    FINDING_LEVELS
};

/* Adds one to a dossier, which owns the result. */
json_t *finding_add(json_t *dossier, enum finding_level level, const char *check,
                    const char *format, ...) PRINTF_LIKE(4, 5);
void finding_fix(json_t *finding, const char *format, ...) PRINTF_LIKE(2, 3);

/* Records that a check has run on the host, whatever it has found. */
void finding_mark_checked(json_t *dossier, const char *check);

/* Takes over the findings and facts of a part of a dossier. */
void finding_merge(json_t *dossier, json_t *part);
