/* A job's private folder on a node: in memory, with a short name, and apart from TMPDIR.
 * Staged files, which may be large and must be executable, have two more folders under TMPDIR.
 */
#pragma once

#include "base/strv.h"

struct scratch;

/* Holds a lock, shared with forked children, by which later jobs can tell that it is in use. */
struct scratch *scratch_create(struct error *error);

/* The same in two steps, so that another process can know of the folder before it exists. */
struct scratch *scratch_name(void);
int scratch_make(struct scratch *scratch, struct error *error);

/* Removes the folders. Files that ranks made in the working folder stay, and so does it. */
void scratch_remove(const struct scratch *scratch);
void scratch_destroy(struct scratch *scratch);

/* The paths belong to the scratch. The last two folders exist only once somebody makes them. */
const char *scratch_path(const struct scratch *scratch);
const char *scratch_staged_path(const struct scratch *scratch);
const char *scratch_working_path(const struct scratch *scratch);

/* Appends the paths of this user's entries that match a pattern, inside any job's folder. */
void scratch_find(const char *pattern, struct strv *paths);

/* Removes the folders of this user's jobs whose agent and keeper were both killed. */
void scratch_remove_abandoned(void);

/* Removes a folder with all that is in it, without following links. */
void scratch_remove_tree(const char *path);
