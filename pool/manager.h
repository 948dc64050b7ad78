/* musterd as a whole: its parts, its signals and its loop. */
#pragma once

#include <stdbool.h>

#include "base/strv.h"

struct manager;

struct manager_options {
    char *cluster; /* the path of its file, in place of all the others */
    char *folder;
    char *hosts; /* or NULL */
    struct strv rsh;
    bool is_private;
};

/* When it returns, commands can call. */
struct manager *manager_create(const struct manager_options *options, struct error *error);

/* Until the pool has stopped, or until a signal, which leaves its jobs running for the next one. */
void manager_run(struct manager *manager);
void manager_destroy(struct manager *manager);

/* Its parts, which belong to it. */
struct pool *manager_pool(struct manager *manager);
