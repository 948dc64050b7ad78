/* The hardware of each host that `muster plan` needs: as --topology gives it, or else as the host
 * itself tells. Hosts of one kind share one description. */
#pragma once

#include "alloc/hardware.h"
#include "alloc/roster.h"

struct atlas;

struct atlas *atlas_create(void);
void atlas_destroy(struct atlas *atlas);

/* Takes `[HOSTS=]FILE` or `[HOSTS=]SYNTHETIC`. */
int atlas_add(struct atlas *atlas, const char *value, struct error *error);

/* Gives a request without hosts those that were named here, or else as many as its -N. */
int atlas_suggest_hosts(const struct atlas *atlas, struct request *request, struct error *error);

/* Finds the hardware of the hosts that the roster wants. Asking other hosts forks, as job_run()
 * does. Returns true to go on; otherwise the user knows why not, and `status` is to exit with. */
bool atlas_complete(struct atlas *atlas, const struct request *request, const struct roster *roster,
                    const char *hostname, int *status);

/* NULL for a host that did not answer. It belongs to the atlas. */
const struct hardware *atlas_find(const struct atlas *atlas, const char *host);
