/* How much memory an adapter's translation table can map. */
#pragma once

#include <stdint.h>

enum capacity_driver {
    CAPACITY_AUTOMATIC, /* the driver sizes its table for twice the RAM */
    CAPACITY_MLX4,
    CAPACITY_MTHCA,
};

/* Module parameters as their files have them. -1 is a file that holds no number. */
struct capacity {
    enum capacity_driver driver;
    int64_t segments;        /* log_num_mtt, or num_mtt */
    int64_t log_per_segment; /* log_mtts_per_seg */
    int64_t reserved;        /* fmr_reserved_mtts */
};

/* Goes by the name alone, so the adapter need not be present. */
struct capacity capacity_read(const char *adapter);

/* From 0 to INT64_MAX, whatever the parameters are. */
int64_t capacity_bytes(const struct capacity *capacity, int64_t ram, int64_t page);

/* The line for modprobe.d with the least table that maps twice the RAM, for the caller to free.
 * NULL when the table does so already. */
char *capacity_setting(const struct capacity *capacity, int64_t ram, int64_t page);
