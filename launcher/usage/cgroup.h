/* This process's place in cgroup v2. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* The path of its cgroup, for the caller to free. */
char *cgroup_find_own(struct error *error);

/* How many processes of a cgroup the kernel has killed for memory. */
int64_t cgroup_count_kills(const char *path);
