/* The variables that tell a rank's runtimes what the placement gave it. */
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/env.h"
#include "base/memory.h"
#include "topo/seating.h"

enum {
    CARD_THREADS_PER_CORE = 4,
    MOST_PLACES = 8192, /* more would not fit in one variable */
};

static void set_default(struct strv *env, const char *name, const char *value)
{
    if (!env_get(env, name))
        env_set(env, name, "%s", value);
}

static void add_ids(const struct placement *placement, struct grant grant,
                    enum device_runtime runtime, struct strv *ids)
{
    for (int i = 0; i < grant.count; i++) {
        const struct device *device =
            &placement->devices->items[placement->granted[grant.first + i]];

        if (device->runtime == runtime && !strv_contains(ids, device->id))
            strv_add(ids, device->id);
    }
}

static void set_list(struct strv *env, const char *name, const struct strv *ids, const char *none)
{
    char *list = strv_join(ids, ",");

    env_set(env, name, "%s", ids->count ? list : none);
    free(list);
}

static void export_gpus(const struct placement *placement, int rank, enum device_runtime runtime,
                        struct strv *env)
{
    const struct device *sample = devices_first(placement->devices, runtime);
    struct strv ids = {0}, positions = {0};

    if (!sample)
        return;
    add_ids(placement, placement->sitters[rank].grants[DEVICE_GPU], runtime, &ids);
    if (placement->wish->all_gpus_visible)
        add_ids(placement, placement->pools[DEVICE_GPU], runtime, &ids);
    /* Level Zero takes an empty mask for no mask. */
    set_list(env, devices_variable(runtime), &ids, runtime == DEVICE_LEVEL_ZERO ? "-1" : "");
    /* The caller's own numbers keep the meaning that they had; ours count along the PCI bus. */
    if (runtime == DEVICE_CUDA && !sample->inherited)
        env_set(env, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    if (runtime == DEVICE_LEVEL_ZERO && !sample->inherited) {
        env_set(env, "ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1");
        set_default(env, "ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE");
    }
    /* HIP filters again, within what ROCr shows, and obeys CUDA's variable if its own is unset. */
    if (runtime == DEVICE_ROCM &&
        (env_get(env, "HIP_VISIBLE_DEVICES") || env_get(env, "CUDA_VISIBLE_DEVICES"))) {
        for (size_t i = 0; i < ids.count; i++)
            strv_addf(&positions, "%zu", i);
        set_list(env, "HIP_VISIBLE_DEVICES", &positions, "");
    }
    strv_release(&ids);
    strv_release(&positions);
}

static void set_for_card(struct strv *env, const char *name, const char *value)
{
    char *whole = xasprintf("%s_%s", env_get(env, "MIC_ENV_PREFIX"), name);

    set_default(env, whole, value);
    free(whole);
}

/* The offload runtime already keeps off the system's core, and counts the others from 0. */
static void export_card_part(const struct placement *placement, int rank, struct strv *env)
{
    static const char *const orders[] = {"balanced", "compact", "scatter", "balanced"};
    const struct device *card = placement_device(placement, rank, DEVICE_MIC, 0);
    long long users = card ? placement->users[card - placement->devices->items] : 0;
    long long turn = placement->sitters[rank].card_turn;

    if (!card || card->cores < 2 || (users < 2 && !placement->wish->thread_order))
        return;
    long long first = turn * (card->cores - 1) / users;
    long long cores = (turn + 1) * (card->cores - 1) / users - first;
    cores += cores == 0;
    char *part = xasprintf("%lldc,%dt,%lldo", cores, CARD_THREADS_PER_CORE, first);
    char *threads = xasprintf("%lld", cores * CARD_THREADS_PER_CORE);

    set_default(env, "MIC_ENV_PREFIX", "MIC");
    set_for_card(env, "KMP_PLACE_THREADS", part);
    set_for_card(env, "OMP_NUM_THREADS", threads);
    set_for_card(env, "KMP_AFFINITY", orders[placement->wish->thread_order]);
    free(part);
    free(threads);
}

void placement_export_devices(const struct placement *placement, int rank, struct strv *env)
{
    struct strv cards = {0};

    if (placement->pools[DEVICE_GPU].count || placement_device(placement, rank, DEVICE_GPU, 0))
        for (int runtime = DEVICE_CUDA; runtime <= DEVICE_LEVEL_ZERO; runtime++)
            export_gpus(placement, rank, runtime, env);
    if (!devices_first(placement->devices, DEVICE_OFFLOAD))
        return;
    add_ids(placement, placement->sitters[rank].grants[DEVICE_MIC], DEVICE_OFFLOAD, &cards);
    set_list(env, "OFFLOAD_DEVICES", &cards, "-1");
    export_card_part(placement, rank, env);
    strv_release(&cards);
}

static void add_place(struct buffer *places, const unsigned *cpus, int count)
{
    for (int i = 0; i < count; i++)
        buffer_printf(places, "%s%u", i ? "," : places->size ? ",{" : "{", cpus[i]);
    buffer_printf(places, "}");
}

/* One place for each thread, in the order of their numbers. */
static void add_ordered_places(struct buffer *places, const struct offer *offer, int threads,
                               enum wish_thread_order order)
{
    int *scattered = xcalloc((size_t)offer->cpu_count, sizeof *scattered);
    int *uses = xcalloc((size_t)offer->cpu_count, sizeof *uses);

    for (int level = 0, count = 0; count < offer->cpu_count; level++)
        for (int i = 0; i < offer->core_count; i++)
            if (level < offer->cores[i].threads)
                scattered[count++] = offer->cores[i].first + level;
    for (int i = 0; i < threads; i++) {
        int turn = i % offer->cpu_count;

        if (order == WISH_BALANCED)
            uses[scattered[turn]]++;
        else
            add_place(places, &offer->cpus[order == WISH_SCATTER ? scattered[turn] : turn], 1);
    }
    for (int i = 0; i < offer->cpu_count; i++)
        while (uses[i]-- > 0)
            add_place(places, &offer->cpus[i], 1);
    free(scattered);
    free(uses);
}

void placement_export_threads(const struct placement *placement, int rank,
                              hwloc_const_bitmap_t mask, bool cores_given, struct strv *env)
{
    enum wish_thread_order order = placement->wish->thread_order;
    const char *own_count = env_get(env, "OMP_NUM_THREADS");
    long threads = own_count ? strtol(own_count, NULL, 10) : placement->sitters[rank].cores;
    struct buffer places = {0};
    struct offer offer;

    if (env_get(env, "OMP_PLACES") || (!order && (own_count || !cores_given)))
        return;
    offer_init(&offer, placement->topology, mask, &(struct wish){0});
    if (threads <= 0)
        threads = offer.cpu_count;
    if (!own_count)
        env_set(env, "OMP_NUM_THREADS", "%ld", threads);
    if (order && offer.cpu_count && threads <= MOST_PLACES)
        add_ordered_places(&places, &offer, (int)threads, order);
    for (int i = 0; !order && i < offer.core_count; i++) {
        const struct offer_core *core = &offer.cores[i];
        int step = threads <= offer.core_count ? core->threads : 1;

        for (int at = 0; at < core->threads; at += step)
            add_place(&places, &offer.cpus[core->first + at], step);
    }
    if (places.size && placement->wish->cpu_bind != WISH_CPU_NONE &&
        !env_get(env, "KMP_AFFINITY") && !env_get(env, "GOMP_CPU_AFFINITY") &&
        (order || hwloc_bitmap_isequal(mask, placement->sitters[rank].seat.claim))) {
        env_set(env, "OMP_PLACES", "%s", places.data);
        if (order)
            set_default(env, "OMP_PROC_BIND", "close");
    }
    buffer_release(&places);
    offer_release(&offer);
}
