/* Where records lie when the user names no file: muster/farm in the user's state folder.
 *
 * A record is named for the working directory and the list's path. A pipe has no path, so its
 * first line tells it from others. Later releases must find these names too.
 */
#pragma once

#include "launcher/farm/line.h"

struct archive;

/* A NULL `list` is stdin. */
struct archive *archive_create(const char *list, const struct farm_line *first);
void archive_destroy(struct archive *archive);

/* Where this run's record goes. The path belongs to the archive, as does the next. */
const char *archive_path(const struct archive *archive);

/* The last record of this list, or else that of the latest pipe here if it is one; or NULL. */
const char *archive_earlier(const struct archive *archive);

/* Marks the record as one of a successful run. Only the latest of those are kept. */
void archive_retire(const struct archive *archive);
