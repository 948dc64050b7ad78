/* What to do about a host on which no examiner could be had. */
#pragma once

#include "launcher/doctor/finding.h"

#define REMEDY_WITHOUT_POOL "'MUSTER_POOL=none muster doctor --hosts " FINDING_HOST "'"

/* Adds the finding for a reason that a remote shell, a site's launcher or a pool has given.
 * `reach` is the venue's. */
void remedy_add(json_t *dossier, const json_t *reach, const char *why);
