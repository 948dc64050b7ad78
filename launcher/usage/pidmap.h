/* A number for each of some process ids. A zeroed struct is empty. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

struct pidmap {
    struct pidmap_slot *slots;
    size_t count;
    size_t capacity;
};

void pidmap_set(struct pidmap *map, pid_t pid, int value);

/* -1 for a pid that has none. */
int pidmap_get(const struct pidmap *map, pid_t pid);
void pidmap_release(struct pidmap *map);
