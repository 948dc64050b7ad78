#include "launcher/agent/plan.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/wire.h"
#include "topo/placement.h"

static int index_in(const json_t *array, int wanted)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (wire_int_at(array, i) == wanted)
            return (int)i;
    return -1;
}

static void read_parts(struct plan *plan)
{
    const json_t *parts = json_object_get(plan->description, "parts");
    struct world *world = &plan->world;
    int first_rank = 0;

    world->program_count = json_array_size(parts);
    world->programs = xcalloc(world->program_count, sizeof *world->programs);
    plan->parts = xcalloc(world->program_count, sizeof *plan->parts);
    for (size_t i = 0; i < world->program_count; i++) {
        struct part *part = &plan->parts[i];

        part_from_json(part, json_array_get(parts, i));
        world->programs[i] = (struct world_program){
            first_rank, part->ranks, strv_join(&part->argv, " "), xstrdup(part->directory)};
        first_rank += part->ranks;
    }
}

static int place_ranks(const struct node *node, struct plan *plan, struct error *error)
{
    struct world *world = &plan->world;
    const json_t *slots = json_object_get(plan->description, "slots");
    struct placement_rank *ranks = xcalloc((size_t)world->local_count, sizeof *ranks);
    const struct wish wish = {0};

    for (int i = 0; i < world->local_count; i++)
        ranks[i].slot = json_string_value(json_array_get(slots, (size_t)world->local_ranks[i]));
    struct placement *placement =
        placement_create(&(struct placement_request){.topology = node->topology,
                                                     .usable = node->usable,
                                                     .wish = &wish,
                                                     .ranks = ranks,
                                                     .rank_count = world->local_count},
                         error);
    free(ranks);
    if (!placement)
        return -1;
    world->cpus = xcalloc((size_t)world->local_count, sizeof(hwloc_bitmap_t));
    for (int i = 0; i < world->local_count; i++)
        world->cpus[i] = xcheck(hwloc_bitmap_dup(placement_seat(placement, i)->share));
    placement_destroy(placement);
    return 0;
}

struct plan *plan_create(const struct node *node, json_t *description, int earlier_ranks,
                         struct error *error)
{
    struct rankmap *map = rankmap_from_json(json_object_get(description, "map"), error);

    if (!map)
        return NULL;
    struct plan *plan = xcalloc(1, sizeof *plan);
    struct world *world = &plan->world;
    plan->description = json_incref(description);
    *world = (struct world){
        .name = wire_text(description, "name"),
        .size = rankmap_size(map),
        .universe = wire_int(description, "universe"),
        .map = map,
        .parent = json_incref(json_object_get(description, "parent")),
        .preput = json_incref(json_object_get(description, "preput")),
        .here = index_in(json_object_get(description, "nodes"), node->index),
        .first_node_rank = earlier_ranks,
        .oversubscribed = index_in(json_object_get(description, "crowded"), node->index) >= 0,
    };
    wire_to_strv(json_object_get(description, "hosts"), &world->hosts);
    read_parts(plan);
    if (world->here >= 0)
        world->local_ranks = rankmap_ranks_on(map, world->here, &world->local_count);
    /* The first world holds all of the node's CPUs, so later ones float over them. */
    if (world->here >= 0 && node->request->bind && earlier_ranks == 0 &&
        place_ranks(node, plan, error) < 0) {
        plan_destroy(plan);
        return NULL;
    }
    return plan;
}

void plan_destroy(struct plan *plan)
{
    if (!plan)
        return;
    for (size_t i = 0; i < plan->world.program_count; i++)
        part_release(&plan->parts[i]);
    free(plan->parts);
    world_release(&plan->world);
    json_decref(plan->description);
    free(plan);
}
