/* What a command's --help would say, as data. It is taken from the table that the command really
 * parses with, so completion and the test of the manual need no list of their own. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/strv.h"

/* One spelling of an option. The texts but its name are the table's, and may be NULL. */
struct catalog_option {
    char *name; /* with its dashes */
    const char *argument;
    size_t value_count; /* the words that must follow */
    const char *help;   /* NULL for one that is not worth offering */
    const char *variables;
};

/* A zeroed struct is empty. */
struct catalog {
    const char *usage;
    const char *purpose;
    bool takes_any_dashes; /* one or two, whichever a name has */
    struct catalog_option *options;
    size_t count;
};

/* Runs a command with these words and --help, which then fills the catalog and prints nothing. */
void catalog_read(struct catalog *catalog, int (*command)(int argc, char **argv),
                  const struct strv *words);
void catalog_release(struct catalog *catalog);

/* For the parsers: the catalog that is being read, or NULL if help is to be printed. */
struct catalog *catalog_wanted(void);

/* Takes ownership of the name. Of two options with one name, the first counts. */
void catalog_add(struct catalog *catalog, struct catalog_option option);

const struct catalog_option *catalog_find(const struct catalog *catalog, const char *name);
