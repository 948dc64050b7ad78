#include "launcher/usage/pidmap.h"

#include <stdlib.h>

#include "base/memory.h"

struct pidmap_slot {
    pid_t pid; /* 0 where it is free */
    int value;
};

static struct pidmap_slot *find_slot(const struct pidmap *map, pid_t pid)
{
    size_t at = (size_t)pid * 2654435761U;

    for (;; at++) {
        struct pidmap_slot *slot = &map->slots[at & (map->capacity - 1)];

        if (slot->pid == pid || slot->pid == 0)
            return slot;
    }
}

static void grow(struct pidmap *map)
{
    struct pidmap old = *map;

    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->slots = xcalloc(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].pid)
            *find_slot(map, old.slots[i].pid) = old.slots[i];
    free(old.slots);
}

void pidmap_set(struct pidmap *map, pid_t pid, int value)
{
    if (2 * map->count >= map->capacity)
        grow(map);
    struct pidmap_slot *slot = find_slot(map, pid);
    map->count += slot->pid == 0;
    *slot = (struct pidmap_slot){pid, value};
}

int pidmap_get(const struct pidmap *map, pid_t pid)
{
    const struct pidmap_slot *slot = map->capacity ? find_slot(map, pid) : NULL;

    return slot && slot->pid ? slot->value : -1;
}

void pidmap_release(struct pidmap *map)
{
    free(map->slots);
    *map = (struct pidmap){0};
}
