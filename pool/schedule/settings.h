/* The settings of each section of the configuration, for config.c. */
#pragma once

#include "pool/schedule/config.h"

/* Bits, since a setting may belong to several. */
enum section_type {
    SECTION_NONE = 0,
    SECTION_POOL = 1 << 0,
    SECTION_PARTITION = 1 << 1,
    SECTION_SWITCH = 1 << 2,
    SECTION_ACCOUNT = 1 << 3,
    SECTION_USER = 1 << 4, /* or [users] */
    SECTION_DATABASE = 1 << 5,
    SECTION_METRICS = 1 << 6,
    SECTION_CLUSTER = 1 << 7, /* which is not read here */
};

struct reader {
    struct config *config;
    enum section_type type;
    struct config_section *section; /* where it has one */
    struct strv keys;               /* that the section has set */
    json_t *switched;               /* the nodes that have a switch, as keys */
    size_t node_count;              /* of all lists so far */
    struct error *error;
};

struct setting {
    unsigned types;
    const char *key;
    int (*set)(struct reader *reader, const char *value);
};

/* It ends with a zeroed row. */
extern const struct setting settings[];

int settings_check_name(const char *name, struct error *error);
