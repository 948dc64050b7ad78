#include "topo/placement.h"

#include <stdlib.h>

#include "base/memory.h"
#include "topo/seating.h"
#include "topo/topology.h"

static const struct devices no_devices;
static const struct placement_rank plain_rank;

/* The cache, NUMA node or socket of each claimed CPU, or all for ranks that are not bound. */
static void widen(const struct placement *placement, const struct offer *offer,
                  hwloc_const_bitmap_t usable, struct sitter *sitter)
{
    enum wish_cpu_bind bind = placement->wish->cpu_bind;

    hwloc_bitmap_free(sitter->share);
    sitter->share = xcheck(hwloc_bitmap_dup(bind == WISH_CPU_NONE ? usable : sitter->claim));
    if (bind == WISH_CPU_NONE)
        return;
    for (int i = 0; i < offer->core_count; i++) {
        hwloc_obj_t whole = offer_around(&offer->cores[i], placement->wish->cpu_level);

        if (hwloc_bitmap_intersects(whole->cpuset, sitter->claim))
            hwloc_bitmap_or(sitter->share, sitter->share, whole->cpuset);
    }
    hwloc_bitmap_and(sitter->share, sitter->share, offer->all);
}

static void fill_seats(struct placement *placement, const struct placement_request *request,
                       const struct offer *offer)
{
    const struct wish *wish = placement->wish;
    bool wide = wish->cpu_bind == WISH_CPU_NONE || wish->cpu_level ||
                (wish->cpu_bind == WISH_CPU_CORES && wish->map_level == WISH_THREAD);

    for (int rank = 0; rank < placement->count; rank++) {
        struct sitter *sitter = &placement->sitters[rank];
        struct seat *seat = &sitter->seat;

        if (sitter->twin >= 0) {
            *seat = placement->sitters[sitter->twin].seat;
            continue;
        }
        if (wide && !sitter->pinned) {
            widen(placement, offer, request->usable, sitter);
        } else if (sitter->share) {
            hwloc_bitmap_or(sitter->share, sitter->share, sitter->claim);
            seat->borrows = true;
        }
        seat->claim = sitter->claim;
        seat->share = sitter->share ? sitter->share : sitter->claim;
        for (int cpu = -1; request->load && (cpu = hwloc_bitmap_next(seat->claim, cpu)) >= 0;)
            seat->shared = seat->shared || request->load[cpu] > 0;
    }
}

/* The cores for the ranks that are not pinned: those that the pinned ones leave, if any. */
static void make_offer(struct offer *offer, const struct placement_request *request,
                       hwloc_const_bitmap_t taken)
{
    hwloc_bitmap_t rest = xcheck(hwloc_bitmap_alloc());

    hwloc_bitmap_andnot(rest, request->usable, taken);
    offer_init(offer, request->topology, rest, request->wish);
    if (offer->core_count == 0) {
        offer_release(offer);
        offer_init(offer, request->topology, request->usable, request->wish);
    }
    hwloc_bitmap_free(rest);
}

static int check_offer(const struct offer *offer, const struct placement_request *request,
                       struct error *error)
{
    const struct wish *wish = request->wish;
    const enum wish_level levels[] = {wish->cpu_level, wish->map_level};

    if (offer->core_count == 0 && wish->core_list)
        return error_set(error, "--core-list names no core that the job may use");
    if (offer->core_count == 0)
        return error_set(error, "not enough %s cores: the job may use %d cores, and 0 are such",
                         wish->core_kind == WISH_SLOW_CORES ? "slow" : "fast",
                         topology_count_cores(request->topology, request->usable));
    for (size_t k = 0; k < LENGTH(levels); k++)
        for (int i = 0; levels[k] && i < offer->core_count; i++)
            if (!offer_around(&offer->cores[i], levels[k]))
                return error_set(error, "the node's topology has no L%d cache for core %u",
                                 levels[k] - WISH_L1 + 1, offer->cores[i].object->logical_index);
    return 0;
}

static int place(struct placement *placement, const struct placement_request *request,
                 struct error *error)
{
    hwloc_bitmap_t taken = xcheck(hwloc_bitmap_alloc());
    struct offer offer = {0};
    int result = pin_ranks(placement, request, taken, error);
    bool all_pinned = true;

    for (int rank = 0; rank < placement->count; rank++)
        all_pinned = all_pinned && placement->sitters[rank].pinned;
    make_offer(&offer, request, taken);
    if (result < 0 || check_offer(&offer, request, error) < 0 ||
        grant_leading(placement, all_pinned ? taken : offer.all, error) < 0 ||
        (request->wish->map_level ? map_cpus : deal_cpus)(placement, &offer, request->load, error) <
            0) {
        result = -1;
    } else {
        fill_seats(placement, request, &offer);
        grant_following(placement);
    }
    for (int rank = 0; result == 0 && rank < placement->count; rank++)
        result = mems_choose(placement, rank, error);
    offer_release(&offer);
    hwloc_bitmap_free(taken);
    return result;
}

struct placement *placement_create(const struct placement_request *request, struct error *error)
{
    struct placement *placement = xcalloc(1, sizeof *placement);
    struct placement_request inside = *request;
    hwloc_bitmap_t usable = xcheck(hwloc_bitmap_alloc());
    long long demand = 0;
    int result = 0;

    hwloc_bitmap_and(usable, request->usable, hwloc_get_root_obj(request->topology)->cpuset);
    inside.usable = usable;
    *placement = (struct placement){
        .topology = request->topology,
        .wish = request->wish,
        .devices = request->devices ? request->devices : &no_devices,
        .sitters = xcalloc((size_t)request->rank_count + 1, sizeof *placement->sitters),
        .count = request->rank_count,
    };
    for (int rank = 0; rank < placement->count; rank++) {
        const struct placement_rank *asked = request->ranks ? &request->ranks[rank] : &plain_rank;

        placement->sitters[rank] = (struct sitter){
            .asked = asked, .cores = asked->cores > 0 ? asked->cores : 0, .twin = -1};
        demand += asked->cores > 0 ? asked->cores : 1;
    }
    placement->oversubscribed =
        (request->quota && demand > request->quota) || demand > hwloc_bitmap_weight(usable);
    if (hwloc_bitmap_iszero(usable))
        result = error_set(error, "the topology has no CPU that the job may use");
    else if (placement->count > 0)
        result = place(placement, &inside, error);
    hwloc_bitmap_free(usable);
    if (result == 0)
        return placement;
    placement_destroy(placement);
    return NULL;
}

void placement_destroy(struct placement *placement)
{
    if (!placement)
        return;
    for (int rank = 0; rank < placement->count; rank++) {
        hwloc_bitmap_free(placement->sitters[rank].claim);
        hwloc_bitmap_free(placement->sitters[rank].share);
        hwloc_bitmap_free(placement->sitters[rank].mems);
    }
    for (size_t i = 0; i < placement->locality_count; i++)
        hwloc_bitmap_free(placement->localities[i]);
    free(placement->localities);
    free(placement->users);
    free(placement->granted);
    free(placement->sitters);
    free(placement);
}

int placement_capacity(const struct placement_request *request)
{
    const struct wish *wish = request->wish;
    bool threads = offer_packs_threads(wish) || wish->cpu_bind == WISH_CPU_THREADS;
    struct offer offer;
    int capacity = 0;

    offer_init(&offer, request->topology, request->usable, wish);
    for (int i = 0, on_socket = 0; i < offer.core_count; i++) {
        int room = threads ? offer.cores[i].threads : 1;

        if (i > 0 && offer.cores[i].package != offer.cores[i - 1].package)
            on_socket = 0;
        if (wish->ranks_per_socket && room > wish->ranks_per_socket - on_socket)
            room = wish->ranks_per_socket - on_socket;
        on_socket += room;
        capacity += room;
    }
    int mapped =
        wish->ranks_per_place * (wish->ranks_per_place ? map_count_places(&offer, wish) : 0);
    offer_release(&offer);
    if (mapped)
        return mapped;
    return request->quota && request->quota < capacity ? request->quota : capacity;
}

const struct seat *placement_seat(const struct placement *placement, int rank)
{
    return &placement->sitters[rank].seat;
}

bool placement_oversubscribed(const struct placement *placement)
{
    return placement->oversubscribed;
}

void placement_mask(const struct placement *placement, int rank, hwloc_const_bitmap_t others,
                    hwloc_bitmap_t mask)
{
    const struct seat *seat = placement_seat(placement, rank);

    hwloc_bitmap_copy(mask, seat->share);
    if (others && seat->borrows) {
        hwloc_bitmap_andnot(mask, mask, others);
        hwloc_bitmap_or(mask, mask, seat->claim);
    }
}
