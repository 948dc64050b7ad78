#include "pmix-server/world.h"

#include <stdlib.h>

int world_program_of(const struct world *world, int rank)
{
    size_t low = 0;
    size_t high = world->program_count;

    while (high - low > 1) {
        size_t middle = (low + high) / 2;

        *(world->programs[middle].first_rank <= rank ? &low : &high) = middle;
    }
    return (int)low;
}

void world_release(struct world *world)
{
    for (size_t i = 0; i < world->program_count; i++) {
        free(world->programs[i].command);
        free(world->programs[i].directory);
    }
    for (int i = 0; world->cpus && i < world->local_count; i++)
        hwloc_bitmap_free(world->cpus[i]);
    free(world->cpus);
    free(world->programs);
    free(world->name);
    rankmap_destroy(world->map);
    strv_release(&world->hosts);
    json_decref(world->parent);
    json_decref(world->preput);
}
