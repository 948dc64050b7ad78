/* One placement under test. Each test program has a single trial, which every step replaces. */
#pragma once

#include "base/buffer.h"
#include "tests/unit/unit.h"
#include "topo/indexes.h"
#include "topo/placement.h"
#include "topo/topology.h"

static struct {
    hwloc_topology_t topology;
    hwloc_bitmap_t usable;
    struct devices devices;
    struct wish wish;
    int load[1024], quota;
    struct placement *placement;
    int count;
    struct error error;
} trial;

static inline int end_trial(void **state)
{
    placement_destroy(trial.placement);
    wish_release(&trial.wish);
    devices_release(&trial.devices);
    hwloc_bitmap_free(trial.usable);
    if (trial.topology)
        hwloc_topology_destroy(trial.topology);
    memset(&trial, 0, sizeof trial);
    return 0;
}

/* A file of tests/topologies, or a synthetic description. */
static inline void use_node(const char *source)
{
    const char *root = getenv("MUSTER_SOURCE");
    char *path = xasprintf("%s/tests/topologies/%s", root ? root : ".", source);

    end_trial(NULL);
    trial.topology = topology_load(strstr(source, ".xml") ? path : source, &trial.error);
    free(path);
    if (!trial.topology)
        fail_msg("%s", trial.error.text);
    trial.usable = topology_usable_cpus(trial.topology);
    devices_from_topology(&trial.devices, trial.topology);
}

static inline void allow_only(const char *cpus)
{
    hwloc_bitmap_list_sscanf(trial.usable, cpus);
}

/* Options are NAME=VALUE, separated by spaces. */
static inline int make_wish(const char *options)
{
    struct strv words = {0};
    int result = 0;

    wish_release(&trial.wish);
    strv_split(&words, options, " ");
    for (size_t i = 0; result == 0 && i < words.count; i++) {
        char *value = words.items[i];
        const char *name = strsep(&value, "=");

        result = wish_set(&trial.wish, name, value, &trial.error);
    }
    strv_release(&words);
    return result;
}

static inline struct placement_request request_for(const struct placement_rank *ranks, int count)
{
    return (struct placement_request){trial.topology, trial.usable,   trial.quota, trial.load,
                                      &trial.wish,    &trial.devices, ranks,       count};
}

static inline bool place_these(const struct placement_rank *ranks, int count, const char *options)
{
    struct placement_request request = request_for(ranks, count);

    placement_destroy(trial.placement);
    if (make_wish(options) < 0)
        fail_msg("%s", trial.error.text);
    trial.count = count;
    trial.placement = placement_create(&request, &trial.error);
    return trial.placement;
}

static inline bool try_placing(int count, int cores, const char *options)
{
    struct placement_rank *ranks = xcalloc((size_t)count + 1, sizeof *ranks);

    for (int i = 0; i < count; i++)
        ranks[i].cores = cores;
    bool placed = place_these(ranks, count, options);
    free(ranks);
    return placed;
}

static inline void place(int count, int cores, const char *options)
{
    if (!try_placing(count, cores, options))
        fail_msg("%s", trial.error.text);
}

static inline void assert_refused(int count, int cores, const char *options, const char *message)
{
    assert_false(try_placing(count, cores, options));
    assert_contains(trial.error.text, message);
}

static inline const struct seat *seat_of(int rank)
{
    return placement_seat(trial.placement, rank);
}

/* Enters the claims in the load, as the ledger would. */
static inline void hold_claims(void)
{
    for (int rank = 0; rank < trial.count; rank++)
        for (int cpu = -1; (cpu = hwloc_bitmap_next(seat_of(rank)->claim, cpu)) >= 0;)
            trial.load[cpu]++;
}

enum aspect {
    GPUS = DEVICE_GPU,
    CARDS = DEVICE_MIC,
    ADAPTERS = DEVICE_ADAPTER,
    SHARES,
    CLAIMS,
    MEMS
};

/* One word for each rank, with a dash for no devices. The caller frees the result. */
static inline char *describe(enum aspect aspect)
{
    struct buffer text = {0};

    for (int rank = 0; rank < trial.count; rank++) {
        const struct seat *seat = seat_of(rank);
        const struct device *device;
        int count = 0;

        buffer_printf(&text, "%s", rank ? " " : "");
        if (aspect >= SHARES) {
            char *list = indexes_format(aspect == SHARES   ? seat->share
                                        : aspect == CLAIMS ? seat->claim
                                                           : seat->mems);
            buffer_printf(&text, "%s", list);
            free(list);
            continue;
        }
        while ((device = placement_device(trial.placement, rank, (enum device_kind)aspect, count)))
            buffer_printf(&text, "%s%s", count++ ? "," : "", device->name);
        buffer_printf(&text, "%s", count ? "" : "-");
    }
    return buffer_take(&text);
}

#define assert_placed(aspect, expected)                                                            \
    do {                                                                                           \
        char *described = describe(aspect);                                                        \
        assert_string_equal(described, expected);                                                  \
        free(described);                                                                           \
    } while (0)
