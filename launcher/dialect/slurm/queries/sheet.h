/* Rows on stdout, in the columns that one of Slurm's format options asks for. They are printed as
 * they come, unless they must be sorted or measured. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "launcher/dialect/slurm/queries/field.h"

enum sheet_syntax {
    SHEET_LETTERS,  /* -o "%.18i %j" */
    SHEET_NAMES,    /* -O JobID:.18,Name */
    SHEET_ACCOUNTS, /* sacct's -o JobID%-18,JobName */
};

struct sheet_style {
    enum sheet_syntax syntax;
    const char *format;
    const char *order; /* NULL, or fields to sort by, such as "P,-i" */
    bool has_no_heading;
    bool has_date;         /* above the heading */
    const char *delimiter; /* NULL, or what stands between columns that are not padded */
    bool ends_with_delimiter;
    char unit; /* for field_format() */
};

struct sheet;

/* The fields, and the style's delimiter, must outlive it. */
struct sheet *sheet_create(const struct field *fields, const struct sheet_style *style,
                           struct error *error);
void sheet_destroy(struct sheet *sheet);

/* The field of a column, or NULL past the last. */
const struct field *sheet_field(const struct sheet *sheet, size_t column);

/* The row is only lent. */
void sheet_add(struct sheet *sheet, const json_t *row);

/* Prints what is left, which may be the heading alone. */
void sheet_finish(struct sheet *sheet);
