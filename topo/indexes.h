/* Sets of CPUs, cores or NUMA nodes as people write them: `0-3,8`. */
#pragma once

#include <hwloc.h>

#include "base/error.h"

enum {
    INDEXES_MOST = 65535
};

/* Adds a list's members. Unlike hwloc's parser, it refuses empty, open and falling ranges. */
int indexes_parse(const char *list, hwloc_bitmap_t set, struct error *error);
int indexes_parse_up_to(const char *list, int most, hwloc_bitmap_t set, struct error *error);

/* The caller frees the result. */
char *indexes_format(hwloc_const_bitmap_t set);

/* The member at a position, starting over at the end. The set must not be empty. */
unsigned indexes_at(hwloc_const_bitmap_t set, int position);

/* Fails with "SOURCE names NOUNS 8-9, but the job may use only 0-7". */
int indexes_check(hwloc_const_bitmap_t asked, hwloc_const_bitmap_t allowed, const char *source,
                  const char *nouns, struct error *error);
