/* A pool's configuration, as muster-pool.ini(5) describes it. Plain data that owns its members. */
#pragma once

#include "base/strv.h"

#define CONFIG_FILE "pool.ini" /* in the state folder */

/* A [partition NAME] or a [switch NAME]. What was not given is 0, or empty. */
struct config_section {
    char *name;
    struct strv nodes; /* a partition without any has all */
    bool is_default;
    double max_time;
    double default_time;
    int max_cpus_per_node;
};

struct config_sections {
    struct config_section *items;
    size_t count;
};

struct config {
    struct config_sections partitions;
    struct config_sections switches;
    char *prefix;      /* of the automatic partitions, or NULL */
    bool least_loaded; /* for every job */
};

/* A file that does not exist is an empty one. An error is "PATH:LINE: cause". */
struct config *config_load(const char *path, struct error *error);
void config_destroy(struct config *config);
