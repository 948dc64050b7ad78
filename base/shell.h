/* Text for shells. */
#pragma once

#include "base/strv.h"

/* The same word in every shell, csh included. A plain one stays bare, which also suits a command
 * that uses no shell at all. The caller frees the result. */
char *shell_quote(const char *word);

/* Past spaces, tabs and no-break spaces. */
const char *shell_skip_space(const char *text);

/* Appends the words of the text's first line, and expands nothing: quotes of either kind group, a
 * backslash escapes, and # starts a comment. */
int shell_split(const char *text, struct strv *words, struct error *error);
