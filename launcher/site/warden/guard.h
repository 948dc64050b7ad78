/* A process of root's that serves one cgroup's orders (orders.h), one at a time. It touches no file
 * that a user has named, and reads nothing from a user's process. */
#pragma once

#include "launcher/site/charter.h"
#include "launcher/site/warden/orders.h"

struct guard_setting {
    const struct charter *charter;
    const char *node;
    char *muster; /* the program's path */
    char *home;   /* the warden's cgroup */
    char *folder; /* root's own, where guards note the frequencies that they have changed */
};

/* Returns when the socket has closed, and nothing of its jobs is left. */
void guard_run(const struct guard_setting *setting, const struct confinement *confinement,
               int socket);

/* Restores the frequencies that a killed guard has left; with 0, those of all. */
void guard_undo(const struct guard_setting *setting, pid_t guard);
