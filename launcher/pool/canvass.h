/* Finding a site's clusters, and asking them all at the same time.
 *
 * This host knows those that have a file here, and their controllers know the rest. Each is called
 * by a child process, so that neither a name server nor a silent controller holds up the others. */
#pragma once

#include <jansson.h>

#include "launcher/site/charter.h"

/* Makes a request, whose body it takes, of the clusters with these names, or with none, of all.
 * Returns a new array of {"name", and "reply" or "error"}, in the order of the names, or sorted.
 * It fails for a name that the site does not have. */
json_t *canvass_ask(const struct strv *names, int type, json_t *body, struct error *error);

/* As charter_find(), for any cluster of the site. It remembers those that have no file here.
 * errno is EAGAIN if a controller that might know the name has not answered. */
struct charter *canvass_find(const char *name, struct error *error);
