/* A user or an account: what its jobs hold, and what they have used. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "pool/schedule/config.h"
#include "pool/schedule/list.h"

enum party_kind {
    PARTY_USER,
    PARTY_ACCOUNT,
    PARTY_KINDS
};

struct party {
    enum party_kind kind;
    char *name;
    const struct config_section *rules;
    int64_t held[CONFIG_LIMITS];
    double begins;       /* the sum, over the cores that it holds, of when it got each */
    double usage, dated; /* the core-seconds of its ended jobs, as they counted at that time */
    bool is_unsaved;

    /* For ranking.c. */
    double standing; /* the lowest goes first */
    int lines;       /* that wait */
    uint64_t ranking;
};

/* A zeroed struct is empty. A party lasts until they are released. */
struct parties {
    struct list all[PARTY_KINDS]; /* by name */
    struct list unsaved;
    const struct config *config;
};

/* Call it first. The configuration must last until the next call. */
void parties_configure(struct parties *parties, const struct config *config);
void parties_release(struct parties *parties);

/* Makes it if need be. NULL and "" give NULL. */
struct party *parties_enter(struct parties *parties, enum party_kind kind, const char *name);

/* Adds what a job has held since `begin`, or with a `change` of -1 takes it away. */
void party_hold(struct party *party, const int64_t size[CONFIG_LIMITS], double begin, int change);

void parties_charge(struct parties *parties, struct party *party, double core_seconds, double now);

/* Its use for each of its shares, or INFINITY while a limit lets it start nothing. */
double parties_weigh(const struct parties *parties, const struct party *party, double now);

/* See scheduler_take_usage() and scheduler_restore_usage(). */
json_t *parties_take_usage(struct parties *parties);
void parties_restore_usage(struct parties *parties, const json_t *row);

extern const char *const party_kind_names[PARTY_KINDS];
