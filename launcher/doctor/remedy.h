/* What to do about a host on which no examiner could be had. */
#pragma once

#include <jansson.h>

/* Adds the finding for a reason that a remote shell, a site's launcher or a pool has given. */
void remedy_add(json_t *dossier, const char *why);
