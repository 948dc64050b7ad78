/* A user as whom the warden starts `muster`. */
#pragma once

#include <sys/types.h>

#include "base/strv.h"

/* Plain data that owns its members. */
struct identity {
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    int group_count;
    char *name;
    struct strv env; /* this process's, with the user's HOME, USER and LOGNAME */
};

/* Release it even on failure. */
int identity_find(struct identity *identity, uid_t uid, struct error *error);
void identity_release(struct identity *identity);

/* For a new child: gives up root for good, and runs the program with `link` as its stdin. */
_Noreturn void identity_become(const struct identity *identity, char *const *argv, int link,
                               int log);
