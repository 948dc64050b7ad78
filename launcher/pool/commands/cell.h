/* One value of a listing, as text. The caller frees every text here. */
#pragma once

#include <jansson.h>

enum cell_kind {
    CELL_TEXT,   /* or a list of texts */
    CELL_NUMBER, /* or an ID */
    CELL_BYTES,
    CELL_TIME,
    CELL_DURATION,
    CELL_LIMIT, /* a number or, in CELL_TIME_LIMIT, a duration for which 0 is none */
    CELL_TIME_LIMIT,
    CELL_SECONDS, /* with fractions */
    CELL_KHZ,
    CELL_JOULES,
};

/* For people. What is unknown is "-". */
char *cell_format(enum cell_kind kind, const json_t *value);

/* A field of CSV, in plain units. What is unknown is empty, and no text can be taken for a
 * formula. */
char *cell_csv(enum cell_kind kind, const json_t *value);

/* Writes control characters, and bytes that are not UTF-8, as \xNN. */
char *cell_tame(const char *text);

/* How many characters a tame text has. */
int cell_width(const char *text);

/* A copy, as a new reference, in which the texts of base/wire.h are Unicode again. */
json_t *cell_to_unicode(json_t *value);
