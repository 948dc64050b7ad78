/* The memory of one process, with each shared page divided among those that map it. */
#pragma once

#include "launcher/agent/family.h"

struct footprint {
    int64_t resident; /* the proportional set size */
    int64_t held;     /* that with what is swapped out, and without the pages of files */
};

/* It walks the page tables, which takes some milliseconds for each GiB. A process that hides them
 * counts with its whole resident size, and one that has ended with nothing. */
struct footprint footprint_of(const struct relative *process);

/* Whether a process is less than a second old. */
bool footprint_is_fresh(const struct relative *process);
