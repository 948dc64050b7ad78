/* The [cluster] section of a cluster's file, NAME.ini: see muster-cluster.ini(5). */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/strv.h"

#define CHARTER_FOLDER_VARIABLE "MUSTER_CONFIG_DIR"

/* Plain data that owns its members. Defaults are filled in. */
struct charter {
    char *path;
    char *name;
    char *controller;
    int port;
    char *user;         /* of the controller, and of the node daemons */
    char *munge_socket; /* or NULL for MUNGE's own */
    char *state;
    char *nodes;
    char *prolog; /* each may be NULL */
    char *epilog;
    double script_timeout;
    bool is_default;
    bool root_jobs;
    bool needs_controllers;
};

/* An error in the file is "PATH:LINE: cause". */
struct charter *charter_load(const char *path, struct error *error);

/* The one of that name in the configuration folder. */
struct charter *charter_find(const char *name, struct error *error);

/* For a cluster that has no file here. `user` may be NULL for the default. */
struct charter *charter_create(const char *name, const char *controller, int port,
                               const char *user);
void charter_destroy(struct charter *charter);

/* Appends the names in the configuration folder, sorted. Without one it costs one failed call. */
void charter_list(struct strv *names);

/* The only cluster, or the one that is marked, for the caller to free; else NULL. */
char *charter_default_name(void);

/* The id of its `user` on this host. */
int charter_uid(const struct charter *charter, uid_t *uid, struct error *error);

/* The abstract name on which the controller listens on its own host. The caller frees it. */
char *charter_socket(const struct charter *charter);
