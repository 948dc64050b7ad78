/* The command line of Muster's own that a dialect's words come to. Names are long options without
 * their dashes, and a NULL value makes a switch. */
#pragma once

#include <stdbool.h>

#include "base/strv.h"

struct line;

/* `command` is run, alloc or batch, and `convention` the value for run's --conventions, or NULL.
 * Both must outlive the line. */
struct line *line_create(const char *command, const char *convention);
void line_destroy(struct line *line);

/* Gives an option, in place of any earlier value. Those that `muster run` takes for each program
 * go to the program that is to come. */
void line_set(struct line *line, const char *name, const char *value);
void line_setf(struct line *line, const char *name, const char *format, ...) PRINTF_LIKE(3, 4);
void line_unset(struct line *line, const char *name);

/* The value, "" for a switch, or NULL. It belongs to the line. */
const char *line_get(const struct line *line, const char *name);

/* Sets a variable for the program that is to come, or for all, where their own do not differ. */
void line_export(struct line *line, const char *name, const char *value, bool for_all);
size_t line_count_common_variables(const struct line *line);

/* Adds a program and its arguments, which stay as they are. */
void line_add_program(struct line *line, char *const *words, size_t count);

/* Makes it print itself in place of running. */
void line_explain(struct line *line);
bool line_is_explained(const struct line *line);

/* Names a file for the standard input. */
void line_redirect(struct line *line, const char *path);

/* Appends its words, from the command's name on. */
void line_spell(const struct line *line, struct strv *words);

/* Runs or prints it, and returns the exit status. It may be run again. In the processes that a
 * launch forks it returns as well, and they must go straight back to main(). */
int line_run(const struct line *line);
