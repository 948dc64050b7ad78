/* The record of a farm's finished lines, from which --resume goes on.
 *
 * Every later release must read version 1, which is text:
 *
 *   muster-farm-record 1
 *   NUMBER DIGEST STATUS
 *
 * with a row for each line that has ended for good. DIGEST is the 64-bit FNV-1a of the line's text,
 * as 16 hexadecimal digits. A row that is damaged, or lacks its newline, counts for nothing.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "launcher/farm/line.h"

struct logbook;

struct logbook_setting {
    const char *path;
    const char *earlier; /* the record to go on from, which may be the same or absent; or NULL */
    bool displaces;      /* whether it may take the path from a farm that still runs */
};

/* Starts a record with the successes of the earlier one. It replaces no file but a record. */
struct logbook *logbook_open(const struct logbook_setting *setting, struct error *error);
void logbook_close(struct logbook *logbook);

/* Whether the earlier record has this text, at this position, as a success. */
bool logbook_has(const struct logbook *logbook, const struct farm_line *line);

/* The row is with the kernel when this returns. */
int logbook_add(struct logbook *logbook, const struct farm_line *line, int status,
                struct error *error);

/* Whether another farm has taken the path since. */
bool logbook_is_displaced(const struct logbook *logbook);
