/* A batch script, and the options on its #MUSTER and #SBATCH lines. */
#pragma once

#include "base/buffer.h"
#include "base/strv.h"

/* Removes byte-order marks, and makes every line end LF. Refuses what is empty or not text.
 * The name is for messages. */
int script_clean(struct buffer *script, const char *name, struct error *error);

/* Reads a file, or for NULL or "-" stdin, and cleans it. */
int script_load(const char *path, struct buffer *script, struct error *error);

/* Calls `take` with the words of each directive before the first command, behind the directive's
 * own name. An error, its own or that one's, gives the name and the line. */
int script_read_directives(const char *script, const char *name,
                           int (*take)(void *context, int line, const struct strv *words,
                                       struct error *error),
                           void *context, struct error *error);
