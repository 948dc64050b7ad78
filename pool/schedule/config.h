/* A pool's configuration, as muster-pool.ini(5) describes it. Plain data that owns its members. */
#pragma once

#include <jansson.h>

#include "base/strv.h"

#define CONFIG_FILE "pool.ini" /* in the state folder */

/* Users, and the members of groups. */
struct config_people {
    struct strv users;
    struct strv groups;
};

/* What the running jobs of a user or an account may hold together. */
enum config_limit {
    CONFIG_JOBS,
    CONFIG_CORES,
    CONFIG_GPUS,
    CONFIG_LIMITS
};

/* A section with a name, or [users]. What was not given is 0, or empty. */
struct config_section {
    char *name;
    struct strv nodes; /* a partition without any has all */
    bool is_default;
    double max_time;
    double default_time;
    int max_cpus_per_node;
    struct config_people people; /* who may use a partition or an account; without any, all */

    int shares;
    int limits[CONFIG_LIMITS]; /* "unlimited" is INT_MAX */
    int max_submit_jobs;
    char *default_account;
};

struct config_sections {
    struct config_section *items;
    size_t count;
    json_t *places; /* in `items`, by name */
};

/* Without a host there is no database. What was not given is NULL. */
struct config_database {
    char *host, *port, *name, *user, *password_file, *ssl_mode, *ssl_root_cert;
};

struct config {
    struct config_sections partitions;
    struct config_sections switches;
    char *prefix;      /* of the automatic partitions, or NULL */
    bool least_loaded; /* for every job */

    struct config_people administrators;
    struct config_sections accounts;
    struct config_sections users;   /* each completed from `any_user` */
    struct config_section any_user; /* [users] */
    bool requires_account;
    bool ignores_usage; /* FairShare = no */
    double half_life;   /* 0 where not given */

    struct config_database database;
    char *metrics_address, *metrics_port; /* without a port there are none */
};

/* A file that does not exist is an empty one. An error is "PATH[:LINE]: cause". */
struct config *config_load(const char *path, struct error *error);
void config_destroy(struct config *config);

/* NULL if there is none of that name. */
const struct config_section *config_find(const struct config_sections *sections, const char *name);
/* The user's own section, or else [users]. */
const struct config_section *config_user(const struct config *config, const char *name);

void config_release_people(struct config_people *people);
