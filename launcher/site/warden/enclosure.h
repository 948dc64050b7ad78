/* The cgroups of a node's jobs: one for each guard, inside the warden's own. Only root can change
 * or leave them. */
#pragma once

#include "launcher/site/charter.h"
#include "launcher/site/warden/orders.h"

/* Takes over this process's cgroup: moves aside, removes what an earlier warden has left, and hands
 * the controllers down. Returns its path, for the caller to free. */
char *enclosure_claim(const struct charter *charter, struct error *error);

/* The path of a guard's, for the caller to free. */
char *enclosure_path(const char *home, pid_t guard);

/* Returns a descriptor of the new cgroup. A limit without a controller is left out. */
int enclosure_make(const char *path, const struct confinement *confinement, struct error *error);

/* Like fork(), with the child inside. */
pid_t enclosure_fork(int enclosure);

/* Whether it has any process but this one's children. It reaps those that have ended. */
bool enclosure_has_strangers(const char *path);

/* Gives its processes so many seconds to end, and kills the rest. Fails if some do not die. */
int enclosure_empty(const char *path, double seconds);
