/* Devices onto ranks. GPUs, or else cards, are dealt first and draw their ranks to the cores beside
 * them. Adapters, and the devices of ranks that are placed otherwise, follow the cores. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "topo/seating.h"
#include "topo/topology.h"

static const struct device *granted_at(const struct placement *placement, int position)
{
    return &placement->devices->items[placement->granted[position]];
}

static void append(struct placement *placement, struct grant *grant, int device)
{
    if (grant->count++ == 0)
        grant->first = placement->granted_count;
    placement->granted = xextend(placement->granted, (size_t)placement->granted_count, sizeof(int));
    placement->granted[placement->granted_count++] = device;
}

static bool is_candidate(const struct placement *placement, int index, enum device_kind kind)
{
    const struct device *device = &placement->devices->items[index];

    return device->kind == kind && !device->withheld &&
           (kind != DEVICE_GPU || strcasestr(device->model, placement->wish->gpu_type));
}

static bool outranks(const int *merits, const int *others, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (merits[i] != others[i])
            return merits[i] > others[i];
    return false;
}

/* The next device for a pool: free, of the runtime so far, beside the CPUs, and then either beside
 * the one before it, if they will go to one rank, or in the locality that has given fewest. */
static int choose_next(const struct placement *placement, enum device_kind kind, const int *chosen,
                       int count, bool together, hwloc_const_bitmap_t cpus)
{
    const struct device *items = placement->devices->items;
    int best = -1, best_merits[5] = {0};

    for (int i = 0; i < placement->devices->count; i++) {
        int neighbours = 0;
        bool taken = !is_candidate(placement, i, kind);

        for (int k = 0; !taken && k < count; k++) {
            taken = chosen[k] == i;
            neighbours += hwloc_bitmap_isequal(items[chosen[k]].cpus, items[i].cpus);
        }
        int merits[] = {
            -items[i].load,
            count ? items[i].runtime == items[chosen[0]].runtime : -(int)items[i].runtime,
            hwloc_bitmap_intersects(items[i].cpus, cpus),
            together && hwloc_bitmap_isequal(items[chosen[count - 1]].cpus, items[i].cpus),
            -neighbours};
        if (!taken && (best < 0 || outranks(merits, best_merits, LENGTH(merits)))) {
            best = i;
            memcpy(best_merits, merits, sizeof merits);
        }
    }
    return best;
}

static int per_rank(const struct wish *wish, enum device_kind kind)
{
    if (kind != DEVICE_GPU)
        return 0;
    return wish->gpu_bind == WISH_GPU_PER_TASK ? wish->gpu_bind_count : wish->gpus_per_rank;
}

static int compare_indexes(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static int compare_localities(const void *a, const void *b, void *devices)
{
    const struct device *items = devices;
    int order = hwloc_bitmap_first(items[*(const int *)a].cpus) -
                hwloc_bitmap_first(items[*(const int *)b].cpus);

    return order ? order : compare_indexes(a, b);
}

static int report_short(const struct placement *placement, enum device_kind kind, long long wanted,
                        int candidates, struct error *error)
{
    const char *type = kind == DEVICE_GPU ? placement->wish->gpu_type : "";
    int each = per_rank(placement->wish, kind);

    error_set(error, "not enough %s%s%s: the job needs %lld on the node", type, *type ? " " : "",
              kind == DEVICE_GPU ? "GPUs" : "MIC cards", wanted);
    if (each && wanted == (long long)each * placement->count)
        error_set(error, "%s (%d for each of %d ranks)", error->text, each, placement->count);
    error_set(error, "%s, and may use %d", error->text, candidates);
    for (int i = 0; i < placement->devices->count; i++) {
        const struct device *device = &placement->devices->items[i];

        if (device->kind != kind || is_candidate(placement, i, kind))
            continue;
        if (device->withheld)
            return error_set(error, "%s; %s is in other use", error->text, device->name);
        return error_set(error, "%s; %s is of type '%s'", error->text, device->name, device->model);
    }
    return -1;
}

/* `wanted` is 0 for all that there are. */
static int fill_pool(struct placement *placement, enum device_kind kind, long long wanted,
                     hwloc_const_bitmap_t cpus, struct error *error)
{
    int candidates = 0;

    for (int i = 0; i < placement->devices->count; i++)
        candidates += is_candidate(placement, i, kind);
    if (wanted > candidates || candidates == 0)
        return report_short(placement, kind, wanted ? wanted : 1, candidates, error);
    int size = wanted ? (int)wanted : candidates;
    int bundle = (size - 1) / placement->count + 1;
    int *chosen = xcalloc((size_t)size, sizeof *chosen);

    for (int i = 0; i < size; i++)
        chosen[i] = choose_next(placement, kind, chosen, i, i % bundle != 0, cpus);
    qsort(chosen, (size_t)size, sizeof *chosen, compare_indexes);
    /* Maps count in the runtime's order; anything else is dealt in the order of the cores. */
    if (kind != DEVICE_GPU ||
        (placement->wish->gpu_bind != WISH_GPU_LIST && placement->wish->gpu_bind != WISH_GPU_NONE))
        qsort_r(chosen, (size_t)size, sizeof *chosen, compare_localities,
                placement->devices->items);
    for (int i = 0; i < size; i++)
        append(placement, &placement->pools[kind], chosen[i]);
    free(chosen);
    return 0;
}

/* A rank's even part of a pool. */
static struct grant slice(const struct placement *placement, enum device_kind kind, int rank)
{
    const struct wish *wish = placement->wish;
    struct grant pool = placement->pools[kind];
    int first = (int)((long long)rank * pool.count / placement->count);
    int count = (int)((rank + 1LL) * pool.count / placement->count) - first;

    if (kind == DEVICE_GPU && wish->gpu_bind == WISH_GPU_NONE)
        return pool;
    if (kind == DEVICE_GPU && wish->gpu_bind == WISH_GPU_SINGLE)
        return (struct grant){pool.first + rank / wish->gpu_bind_count % pool.count, 1};
    if (per_rank(wish, kind))
        count = per_rank(wish, kind);
    else if (wish->spread != WISH_BLOCK && placement->count > pool.count)
        first = rank % pool.count;
    return (struct grant){pool.first + first, count ? count : 1};
}

static int grant_listed(struct placement *placement, int rank, struct error *error)
{
    const struct wish_list *list = &placement->wish->gpu_list;
    hwloc_const_bitmap_t set = wish_list_at(list, rank);
    struct grant pool = placement->pools[DEVICE_GPU];
    struct grant *grant = &placement->sitters[rank].grants[DEVICE_GPU];

    if (hwloc_bitmap_last(set) >= pool.count)
        return error_set(error,
                         "not enough GPUs: --gpu-bind names GPU %d, and the job has %d on the node",
                         hwloc_bitmap_last(set), pool.count);
    for (int i = -1; (i = hwloc_bitmap_next(set, i)) >= 0;)
        append(placement, grant, placement->granted[pool.first + i]);
    return 0;
}

/* NULL where the devices make no difference among these CPUs. */
static hwloc_const_bitmap_t find_near(struct placement *placement, struct grant grant,
                                      hwloc_const_bitmap_t cpus)
{
    hwloc_const_bitmap_t near = granted_at(placement, grant.first)->cpus;

    if (grant.count > 1) {
        hwloc_bitmap_t all = xcheck(hwloc_bitmap_alloc());

        for (int i = 0; i < grant.count; i++)
            hwloc_bitmap_or(all, all, granted_at(placement, grant.first + i)->cpus);
        placement->localities =
            xextend(placement->localities, placement->locality_count, sizeof(hwloc_bitmap_t));
        near = placement->localities[placement->locality_count++] = all;
    }
    return hwloc_bitmap_isincluded(cpus, near) || !hwloc_bitmap_intersects(cpus, near) ? NULL
                                                                                       : near;
}

static void count_users(struct placement *placement, struct sitter *sitter, enum device_kind kind)
{
    struct grant grant = sitter->grants[kind];

    if (kind == DEVICE_MIC && grant.count)
        sitter->card_turn = placement->users[placement->granted[grant.first]];
    for (int i = 0; i < grant.count; i++)
        placement->users[placement->granted[grant.first + i]]++;
}

/* What a saved plan says of one kind of a rank's devices, or NULL. */
static const struct strv *names_for(const struct sitter *sitter, enum device_kind kind)
{
    return kind == DEVICE_ADAPTER ? sitter->asked->adapters : sitter->asked->devices;
}

/* The device of a name among the adapters, or else among the others; or -1. */
static int find_named(const struct devices *devices, const char *name, bool adapter,
                      struct error *error)
{
    const char *noun = adapter ? "adapter" : "device";
    struct strv others = {0};

    for (int i = 0; i < devices->count; i++) {
        const struct device *device = &devices->items[i];

        if ((device->kind == DEVICE_ADAPTER) != adapter || device->withheld)
            continue;
        if (strcmp(device->name, name) == 0) {
            strv_release(&others);
            return i;
        }
        strv_add(&others, device->name);
    }
    char *list = strv_join(&others, ", ");
    error_set(error, "the plan names %s '%s', but the job may use %zu on the node%s%s", noun, name,
              others.count, others.count ? ": " : "", list);
    free(list);
    strv_release(&others);
    return -1;
}

static int grant_named(struct placement *placement, struct sitter *sitter, enum device_kind kind,
                       struct error *error)
{
    const struct strv *names = names_for(sitter, kind);

    for (size_t i = 0; names && i < names->count; i++) {
        int index = find_named(placement->devices, names->items[i], kind == DEVICE_ADAPTER, error);

        if (index < 0)
            return -1;
        for (size_t k = 0; k < i; k++)
            if (strcmp(names->items[k], names->items[i]) == 0)
                return error_set(error, "the plan names '%s' twice for one rank", names->items[i]);
        if (placement->devices->items[index].kind == kind)
            append(placement, &sitter->grants[kind], index);
    }
    count_users(placement, sitter, kind);
    return 0;
}

/* Where a plan names every rank's GPUs and cards, they alone are the job's. */
static bool adopt_named(struct placement *placement)
{
    for (int rank = 0; rank < placement->count; rank++)
        if (!placement->sitters[rank].asked->devices)
            return false;
    for (int kind = DEVICE_GPU; kind <= DEVICE_MIC; kind++)
        for (int i = 0; i < placement->devices->count; i++)
            if (placement->users[i] && (int)placement->devices->items[i].kind == kind)
                append(placement, &placement->pools[kind], i);
    return true;
}

static int fill_pools(struct placement *placement, hwloc_const_bitmap_t cpus, struct error *error)
{
    const struct wish *wish = placement->wish;
    long long own = (long long)per_rank(wish, DEVICE_GPU) * placement->count;

    for (int i = 0; i < placement->devices->count; i++)
        if (is_candidate(placement, i, DEVICE_ADAPTER))
            append(placement, &placement->pools[DEVICE_ADAPTER], i);
    if (adopt_named(placement))
        return 0;
    if (wish->gpus && own > wish->gpus)
        return error_set(error,
                         "not enough GPUs: %d ranks with %d each need %lld on the node, and --gres "
                         "asks for %d",
                         placement->count, per_rank(wish, DEVICE_GPU), own, wish->gpus);
    if (wish_wants_gpus(wish) &&
        fill_pool(placement, DEVICE_GPU, wish->gpus ? wish->gpus : own, cpus, error) < 0)
        return -1;
    if (wish->mics && fill_pool(placement, DEVICE_MIC, wish->mics, cpus, error) < 0)
        return -1;
    return 0;
}

/* The devices that a rank's cores and adapter should be beside. */
static struct grant leading(const struct sitter *sitter)
{
    return sitter->grants[sitter->grants[DEVICE_GPU].count ? DEVICE_GPU : DEVICE_MIC];
}

int grant_leading(struct placement *placement, hwloc_const_bitmap_t cpus, struct error *error)
{
    enum device_kind kind = wish_wants_gpus(placement->wish) ? DEVICE_GPU : DEVICE_MIC;
    enum wish_gpu_bind bind = kind == DEVICE_GPU ? placement->wish->gpu_bind : WISH_GPU_UNSET;
    bool dictated = bind == WISH_GPU_LIST || bind == WISH_GPU_SINGLE || bind == WISH_GPU_NONE;

    placement->users = xcalloc((size_t)placement->devices->count + 1, sizeof(int));
    for (int rank = 0; rank < placement->count; rank++)
        for (int named = 0; named < DEVICE_KINDS; named++)
            if (grant_named(placement, &placement->sitters[rank], named, error) < 0)
                return -1;
    if (fill_pools(placement, cpus, error) < 0)
        return -1;
    for (int rank = 0; rank < placement->count; rank++) {
        struct sitter *sitter = &placement->sitters[rank];

        if (placement->pools[kind].count && !names_for(sitter, kind) &&
            (dictated || !sitter->pinned)) {
            if (bind != WISH_GPU_LIST)
                sitter->grants[kind] = slice(placement, kind, rank);
            else if (grant_listed(placement, rank, error) < 0)
                return -1;
            count_users(placement, sitter, kind);
        }
        if (leading(sitter).count && bind != WISH_GPU_NONE)
            sitter->near = find_near(placement, leading(sitter), cpus);
    }
    return 0;
}

/* How many PCI bridges two devices have in common. */
static int common_bridges(const char *one, const char *other)
{
    int count = 0;

    for (size_t i = 0; one[i] && one[i] == other[i]; i++)
        count += i > 0 && one[i] == '/';
    return count;
}

/* The nearest device of a pool, and of those the least used. With `alone`, unused comes first. */
static int find_nearest(const struct placement *placement, const struct sitter *sitter,
                        enum device_kind kind, bool alone, const char *path)
{
    struct grant pool = placement->pools[kind];
    hwloc_obj_t cpu = hwloc_get_pu_obj_by_os_index(
        placement->topology, (unsigned)hwloc_bitmap_first(sitter->seat.claim));
    hwloc_const_bitmap_t socket = topology_package(cpu)->cpuset;
    int best = -1, best_merits[5] = {0};

    for (int i = 0; i < pool.count; i++) {
        int index = placement->granted[pool.first + i];
        const struct device *device = &placement->devices->items[index];
        int merits[] = {alone ? -placement->users[index] : 0, common_bridges(path, device->path),
                        hwloc_bitmap_intersects(device->cpus, sitter->seat.claim),
                        hwloc_bitmap_intersects(device->cpus, socket), -placement->users[index]};

        if (best < 0 || outranks(merits, best_merits, LENGTH(merits))) {
            best = index;
            memcpy(best_merits, merits, sizeof merits);
        }
    }
    return best;
}

static void follow(struct placement *placement, int rank, enum device_kind kind)
{
    struct sitter *sitter = &placement->sitters[rank];
    struct grant led = leading(sitter);
    bool adapter = kind == DEVICE_ADAPTER;
    bool alone = !adapter && placement->count <= placement->pools[kind].count;
    int count = adapter ? 1 : slice(placement, kind, rank).count;
    const char *path = "";

    /* A rank that has all the GPUs is drawn to none of them. */
    if (adapter && led.count && placement->wish->gpu_bind != WISH_GPU_NONE)
        path = granted_at(placement, led.first)->path;
    for (int i = 0; i < count; i++) {
        int index = find_nearest(placement, sitter, kind, alone, path);

        append(placement, &sitter->grants[kind], index);
        if (kind == DEVICE_MIC && i == 0)
            sitter->card_turn = placement->users[index];
        placement->users[index]++;
    }
}

void grant_following(struct placement *placement)
{
    for (int kind = 0; kind < DEVICE_KINDS; kind++)
        for (int rank = 0; placement->pools[kind].count && rank < placement->count; rank++)
            if (placement->sitters[rank].grants[kind].count == 0 &&
                !names_for(&placement->sitters[rank], kind))
                follow(placement, rank, kind);
}

const struct device *placement_device(const struct placement *placement, int rank,
                                      enum device_kind kind, int index)
{
    struct grant grant = placement->sitters[rank].grants[kind];

    return index < grant.count ? granted_at(placement, grant.first + index) : NULL;
}
