/* Whether the files that a cluster's daemons rely on are safe from other users. */
#pragma once

#include "launcher/site/charter.h"

/* Fails if anybody but root and `owner` could change the file, or a folder on the way to it. */
int custody_check(const char *path, uid_t owner, struct error *error);

/* Loads a cluster's file for a daemon, which must be root's or this user's, and checks that MUNGE
 * works and is safe. */
struct charter *custody_load_charter(const char *path, struct error *error);

/* Makes the state folder if need be. It must be this user's, and closed to all others. */
int custody_check_state(const char *folder, struct error *error);
