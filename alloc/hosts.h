/* The hosts that a job may use, in the order in which they were first named. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "base/strv.h"

struct host {
    char *name;
    char *user;   /* NULL for the remote shell's own choice */
    int slots;    /* 0 for as many as it has cores */
    int capacity; /* ranks that it may be given at most; 0 for no limit */
};

/* One mention of a host. In order, they are the ranks of an arbitrary distribution. */
struct host_mention {
    size_t host;
    int ranks;
    char *slot; /* the cores that a rank file names, a saved plan's JSON entry, or NULL */
};

struct hosts;

struct hosts *hosts_create(void);
void hosts_destroy(struct hosts *hosts);

/* Adds `[user@]name`. Names that differ only in case are one host, and its slots add up. `slots`
 * is 0 where none were stated: such a mention counts as one slot once any host is named twice. */
int hosts_add(struct hosts *hosts, const char *login, int slots, struct error *error);

/* Adds a list of `[user@]name[:slots]`, with ranges. */
int hosts_add_list(struct hosts *hosts, const char *list, struct error *error);

/* These two qualify the latest mention. */
void hosts_limit_last(struct hosts *hosts, int capacity);
void hosts_pin_last(struct hosts *hosts, const char *slot);

/* A new list, with the mentions of all other hosts. */
struct hosts *hosts_without(const struct hosts *hosts, const struct strv *names);

size_t hosts_count(const struct hosts *hosts);

/* The strings belong to the list. */
struct host hosts_at(const struct hosts *hosts, size_t index);

/* The index of a name, or -1. */
int hosts_find(const struct hosts *hosts, const char *name);

const struct host_mention *hosts_mentions(const struct hosts *hosts, size_t *count);
