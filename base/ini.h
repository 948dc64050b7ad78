/* The lines of a configuration file, as muster-pool.ini(5) describes them. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* A heading, a setting, or with all NULL, an empty line. */
struct ini_line {
    const char *heading; /* without its brackets */
    const char *key;
    const char *value; /* without its quotes */
};

/* Cuts up a line from file_read_lines(), into which the parts then point. */
int ini_split(char *text, struct ini_line *line, struct error *error);

/* Whether the text is that name, but for case, blanks, hyphens and underscores. */
bool ini_spells(const char *text, const char *name);

int ini_parse_flag(const char *text, bool *flag, struct error *error);
