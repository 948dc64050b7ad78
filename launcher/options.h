/* Command lines, read from a table that also makes the help. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"

/* A table ends with a zeroed row. A row with help alone is a heading. */
struct option_row {
    const char *name;
    char letter;          /* or 0 */
    const char *argument; /* NULL for none; in [brackets] when it may be left out */
    const char *help;     /* NULL for another spelling, which the help leaves out */
    int (*apply)(void *target, const char *value, struct error *error);
};

/* These define a row's function, for a member of `struct type`. The text is the target's to free.
 */
#define OPTION_SWITCH(function, type, member, state)                                               \
    static int function(void *target, const char *value, struct error *error)                      \
    {                                                                                              \
        ((struct type *)target)->member = state;                                                   \
        return 0;                                                                                  \
    }
#define OPTION_TEXT(function, type, member)                                                        \
    static int function(void *target, const char *value, struct error *error)                      \
    {                                                                                              \
        free(((struct type *)target)->member);                                                     \
        ((struct type *)target)->member = xstrdup(value);                                          \
        return 0;                                                                                  \
    }

/* Rows with a target of their own. */
struct option_group {
    const struct option_row *rows;
    void *target; /* NULL to refuse them: they are for the whole job, and come too late */
};

struct option_table {
    const char *usage;
    const char *purpose;
    const struct option_row *rows;
};

enum {
    OPTIONS_ANSWERED = -2
}; /* --help or --version has been printed */

/* Applies the options from argv[1] up to the first other word, and returns that word's index.
 * Names must be spelt in full, so that a new option never breaks a script. */
int options_parse(const struct option_table *table, int argc, char **argv, void *target,
                  struct error *error);

/* The same with the rows of these groups, up to one without any, in place of the table's. */
int options_parse_groups(const struct option_table *table, const struct option_group *groups,
                         int argc, char **argv, struct error *error);

void options_print_version(void);

/* The exit status for a negative result, which it explains on stderr if it is an error. */
int options_status(int result, const char *command, const struct error *error);
