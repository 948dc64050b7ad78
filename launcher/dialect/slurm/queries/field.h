/* One thing that Slurm's commands can print of a row, and its text. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* How a number is written. A text always stays as it is. */
enum field_kind {
    FIELD_PLAIN,
    FIELD_WHOLE,    /* the same, but never cut to fit a column */
    FIELD_TIME,     /* 2030-01-31T14:00:00, or as SLURM_TIME_FORMAT says */
    FIELD_SPAN,     /* 0:07, 1:30:00 or 2-00:00:00 */
    FIELD_CLOCK,    /* 00:00:07 or 2-00:00:00 */
    FIELD_CPU_TIME, /* 00:07.250, and from an hour on as a clock */
    FIELD_MINUTES,
    FIELD_MEMORY, /* 1500M or 2G */
    FIELD_RSS,    /* the same, but from K on */
    FIELD_MEGABYTES,
    FIELD_LOAD,
};

struct field;

/* Returns a new reference, or NULL where the row has no such value. */
typedef json_t *field_fn(const struct field *field, const json_t *row);

/* A table ends with a zeroed row. */
struct field {
    const char *name; /* or "" if it has only a letter */
    char letter;
    const char *heading; /* NULL for its name */
    const char *key;     /* in the row. Without this or `derive`, it is always absent. */
    const char *absent;  /* what stands for no value; NULL for nothing */
    enum field_kind kind;
    field_fn *derive;
    int width; /* in sacct, where a negative one aligns left */
};

enum {
    FIELD_UNIT_FITTING = 0,
    FIELD_UNIT_UNCONVERTED = '-'
};

/* A new reference, or NULL. */
json_t *field_value(const struct field *field, const json_t *row);

/* `unit` is for sizes: one of those above, or a letter of KMGTP. The caller frees the result, which
 * is safe for a terminal. */
char *field_format(const struct field *field, const json_t *value, char unit);

/* The two together. */
char *field_text(const struct field *field, const json_t *row, char unit);

/* Prints the present time, as the first line of a long listing. */
void field_print_date(void);

/* Prints NAME=TEXT for each field, as scontrol does. A field that is named "\n" begins a line,
 * and one with neither a value nor a text for its absence is left out. */
void field_print_record(const struct field *fields, const json_t *row, bool on_one_line);
