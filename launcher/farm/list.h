/* A farm's lines, read as they are needed from a file or a pipe.
 *
 * Blank lines and comments are left out, as are leading space, byte-order marks and the CR of CRLF.
 * A list without any LF has its lines end in CR.
 */
#pragma once

#include <ev.h>
#include <stdbool.h>

#include "base/error.h"
#include "launcher/farm/line.h"

struct list;

/* A NULL path is stdin. Blocks until the first line or the end has come. */
struct list *list_open(const char *path, struct error *error);
void list_close(struct list *list);

/* Goes on reading a pipe on a loop, which must outlive the list. */
void list_watch(struct list *list, struct ev_loop *loop, void (*grown)(void *context),
                void *context);

/* The next line, which stays the list's, or NULL when there is none now. */
const struct farm_line *list_peek(struct list *list);
/* The same, for the caller to free. */
struct farm_line *list_take(struct list *list);

/* Whether every line has been taken. */
bool list_is_exhausted(struct list *list);

/* How many lines are known, and whether those are all. */
int list_count(const struct list *list);
bool list_is_counted(const struct list *list);

/* Why the list has ended early, or NULL. The text belongs to the list. */
const char *list_trouble(const struct list *list);
