/* Some of one node's resources. Plain data with nothing to free. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Cores and devices are units, numbered as in kind.h. */
enum {
    UNITS_CORES = 1024,
    UNITS_DEVICES = 64,
    UNITS_WORDS = (UNITS_CORES + UNITS_DEVICES) / 64,
};

struct units {
    uint64_t words[UNITS_WORDS];
};

/* Those that come in units, then those that are only counted. */
enum resource {
    RESOURCE_CORES,
    RESOURCE_GPUS,
    RESOURCE_MICS,
    UNIT_RESOURCES,
    RESOURCE_MEMORY = UNIT_RESOURCES,
    RESOURCE_WINDOWS,
    RESOURCE_REGISTRATION,
    RESOURCE_CAP, /* cores, as a partition's MaxCPUsPerNode counts them */
    RESOURCES
};

struct stock {
    struct units units;
    int64_t amounts[RESOURCES]; /* below UNIT_RESOURCES, only a share has them */
};

static inline bool units_has(const struct units *units, int unit)
{
    return units->words[unit / 64] >> unit % 64 & 1;
}

static inline void units_set(struct units *units, int unit)
{
    units->words[unit / 64] |= (uint64_t)1 << unit % 64;
}

/* The first member above `unit`, or -1. */
int units_next(const struct units *units, int unit);
int units_count_common(const struct units *units, const struct units *others);
void units_keep(struct units *units, const struct units *others);
void units_drop(struct units *units, const struct units *others);

/* Adds the lowest members of `source`, until it has `count` of `mask`'s or there are no more. */
void units_fill(struct units *units, const struct units *source, const struct units *mask,
                int64_t count);

/* These leave RESOURCE_CAP alone. Amounts may become negative. */
void stock_take(struct stock *stock, const struct stock *part);
void stock_give(struct stock *stock, const struct stock *part);

/* Keeps only what the other has too. */
void stock_limit(struct stock *stock, const struct stock *other);
