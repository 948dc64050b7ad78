#include "launcher/agent/plan.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/wire.h"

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

int plan_allot(struct plan *plan, const struct node *node, struct allotment_order order,
               struct error *error)
{
    struct world *world = &plan->world;
    const json_t *listed = json_object_get(plan->description, "slots");
    const char **slots = xcalloc(json_array_size(listed), sizeof *slots);
    struct strv env = {0};

    for (size_t i = 0; i < json_array_size(listed); i++)
        slots[i] = json_string_value(json_array_get(listed, i));
    request_visible_env(node->request, &plan->parts[world_program_of(world, world->local_ranks[0])],
                        &env);
    order.request = node->request;
    order.hardware = node->hardware;
    order.parts = plan->parts;
    order.ranks = world->local_ranks;
    order.count = world->local_count;
    order.world_size = world->size;
    order.slots = json_array_size(listed) ? slots : NULL;
    order.env = node->started_by_site ? &node->own_env : &env;
    allotment_destroy(plan->allotment);
    plan->allotment = allotment_create(&order, error);
    if (!world->cpus && node->request->wish.cpu_bind != WISH_CPU_NONE)
        world->cpus = xcalloc((size_t)world->local_count, sizeof(hwloc_bitmap_t));
    strv_release(&env);
    free(slots);
    return plan->allotment ? 0 : -1;
}

static void read_cards(struct plan *plan, int address)
{
    const json_t *cards = json_object_get(plan->description, "cards");

    for (size_t i = 0; i < json_array_size(cards); i++)
        if (wire_int(json_array_get(cards, i), "node") == address)
            strv_add(&plan->native_cards, wire_name(json_array_get(cards, i), "card"));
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
    read_cards(plan, node->index);
    plan->metered = xcalloc((size_t)world->local_count, sizeof(int));
    for (int i = 0; i < world->local_count; i++)
        plan->metered[i] = -1;
    return plan;
}

void plan_destroy(struct plan *plan)
{
    if (!plan)
        return;
    for (size_t i = 0; i < plan->world.program_count; i++)
        part_release(&plan->parts[i]);
    free(plan->parts);
    free(plan->metered);
    hookup_destroy(plan->hookup);
    strv_release(&plan->native_cards);
    allotment_destroy(plan->allotment);
    world_release(&plan->world);
    json_decref(plan->description);
    free(plan);
}
