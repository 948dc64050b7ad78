/* Ranks that go round a node's places: its sockets, NUMA nodes, caches, cores or threads. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "topo/seating.h"

/* A core, or a hardware thread where those count. */
struct cell {
    hwloc_obj_t around;
    int first, threads; /* its run of the offer's `cpus` */
    int load;
};

struct place {
    int first, size; /* its run of the cells */
    int load;
    int idle; /* cells that no other launch claims */
    int used;
    int ranks;
    int seated;
};

struct map {
    struct cell *cells;
    int cell_count;
    struct place *places;
    int place_count;
};

static int compare_cells(const void *a, const void *b)
{
    const struct cell *one = a, *other = b;

    return one->load != other->load ? one->load - other->load : one->first - other->first;
}

static int compare_places(const void *a, const void *b)
{
    const struct place *one = a, *other = b;

    return one->load != other->load ? one->load - other->load : one->first - other->first;
}

/* Places, and the cells in each, are in the topology's order, but for those that other launches
 * have claimed, which come last. */
static void draw(struct map *map, const struct offer *offer, const struct wish *wish,
                 enum wish_level level, const int *load)
{
    bool threads = wish->map_level == WISH_THREAD || wish->cpu_bind == WISH_CPU_THREADS ||
                   offer_packs_threads(wish);

    *map = (struct map){.cells = xcalloc((size_t)offer->cpu_count + 1, sizeof *map->cells),
                        .places = xcalloc((size_t)offer->cpu_count + 1, sizeof *map->places)};
    for (const struct offer_core *core = offer->cores; core < offer->cores + offer->core_count;
         core++) {
        for (int at = 0, step = threads ? 1 : core->threads; at < core->threads; at += step) {
            struct cell *cell = &map->cells[map->cell_count];

            *cell = (struct cell){offer_around(core, level), core->first + at, step};
            for (int i = 0; load && i < step; i++)
                cell->load = MAX(cell->load, load[offer->cpus[cell->first + i]]);
            if (map->cell_count == 0 || level == WISH_THREAD || cell->around != cell[-1].around)
                map->places[map->place_count++].first = map->cell_count;
            map->places[map->place_count - 1].size++;
            map->places[map->place_count - 1].load += cell->load;
            map->places[map->place_count - 1].idle += cell->load == 0;
            map->cell_count++;
        }
    }
    for (int i = 0; i < map->place_count; i++)
        qsort(map->cells + map->places[i].first, (size_t)map->places[i].size, sizeof *map->cells,
              compare_cells);
    qsort(map->places, (size_t)map->place_count, sizeof *map->places, compare_places);
}

static void release(struct map *map)
{
    free(map->cells);
    free(map->places);
}

int map_count_places(const struct offer *offer, const struct wish *wish)
{
    struct map map;

    draw(&map, offer, wish, wish->map_level, NULL);
    release(&map);
    return map.place_count;
}

static bool has_place_for(const struct map *map, int width)
{
    for (int i = 0; i < map->place_count; i++)
        if (map->places[i].size >= width)
            return true;
    return false;
}

/* Gives each place that has room a rank, round after round. Returns how many ranks are left. */
static int go_round(struct map *map, int ranks, int width, bool idle_only)
{
    for (bool has_room = true; has_room;) {
        has_room = false;
        for (struct place *at = map->places; at < map->places + map->place_count; at++) {
            if (ranks > 0 && (at->ranks + 1LL) * width <= (idle_only ? at->idle : at->size)) {
                at->ranks++;
                ranks--;
                has_room = true;
            }
        }
    }
    return ranks;
}

static void count_ranks(struct map *map, int ranks, int width, int each)
{
    if (!each)
        ranks = go_round(map, go_round(map, ranks, width, true), width, false);
    for (int i = 0; i < ranks; i++)
        map->places[i / MAX(each, 1) % map->place_count].ranks++;
}

/* Returns whether the cells were free. */
static bool seat(const struct map *map, const struct offer *offer, struct place *place,
                 struct sitter *sitter)
{
    int width = MAX(sitter->cores, 1);

    sitter->claim = xcheck(hwloc_bitmap_alloc());
    for (int i = 0; i < MIN(width, place->size); i++) {
        const struct cell *cell = &map->cells[place->first + (place->used + i) % place->size];

        for (int k = 0; k < cell->threads; k++)
            hwloc_bitmap_set(sitter->claim, offer->cpus[cell->first + k]);
    }
    place->seated++;
    place->used += MIN(width, place->size);
    return width <= place->size && place->used <= place->size;
}

int map_cpus(struct placement *placement, const struct offer *offer, const int *load,
             struct error *error)
{
    const struct wish *wish = placement->wish;
    int ranks = 0, width = 1;
    struct map map;

    if (wish->ranks_per_socket || wish->spread == WISH_FCYCLIC)
        return error_set(error, "--cpu-map cannot go with --ntasks-per-socket or fcyclic");
    for (int rank = 0; rank < placement->count; rank++) {
        ranks += !placement->sitters[rank].pinned;
        width = MAX(width, placement->sitters[rank].cores);
    }
    draw(&map, offer, wish, wish->map_level, load);
    /* Ranks that are wider than the places follow each other across them. */
    if (!wish->ranks_per_place && !has_place_for(&map, width)) {
        release(&map);
        draw(&map, offer, wish, WISH_NODE, load);
    }
    count_ranks(&map, ranks, width, wish->ranks_per_place);
    for (int rank = 0, at = 0; rank < placement->count; rank++) {
        if (placement->sitters[rank].pinned)
            continue;
        while (map.places[at].seated == map.places[at].ranks)
            at = (at + 1) % map.place_count;
        placement->oversubscribed |= !seat(&map, offer, &map.places[at], &placement->sitters[rank]);
        at = (at + (wish->spread == WISH_CYCLIC)) % map.place_count;
    }
    release(&map);
    return 0;
}
