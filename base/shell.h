/* Text for shells. */
#pragma once

/* The same word in every shell, csh included. A plain one stays bare, which also suits a command
 * that uses no shell at all. The caller frees the result. */
char *shell_quote(const char *word);
