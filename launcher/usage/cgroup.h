/* This process's place in cgroup v2. */
#pragma once

#include "base/error.h"

/* The path of its cgroup, for the caller to free. */
char *cgroup_find_own(struct error *error);
