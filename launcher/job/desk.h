/* Where a user's jobs find each other: a folder of small files, in the private folder of each
 * job's first agent. It needs no daemon, and vanishes with the job. It reaches only jobs that were
 * launched from the same machine.
 */
#pragma once

#include "base/error.h"
#include "base/strv.h"

/* How often a job looks for what another has left. */
#define DESK_POLL 0.01

struct desk;

/* `directory` is from MESSAGE_READY. */
struct desk *desk_create(const char *directory, const char *job);
void desk_destroy(struct desk *desk);

/* The path of a file on this job's desk. The caller frees it. */
char *desk_path(const struct desk *desk, const char *name);

/* Appends the paths that match a pattern on the desk of a job, or with "*", of any. With an empty
 * pattern, those are the desks themselves. */
void desk_find(const char *job, const char *pattern, struct strv *paths);
