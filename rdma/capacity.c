#include "rdma/capacity.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/knob.h"
#include "base/memory.h"

/* What the drivers take when a parameter says nothing. */
enum {
    DEFAULT_LOG_SEGMENTS = 20,
    DEFAULT_LOG_PER_SEGMENT = 1,
    MLX4_LOG_SEGMENTS_FOR_ZERO = 19,
    LARGEST_LOG = 62,
};

static const struct driver {
    const char *prefix;
    const char *module;
    const char *parameter;
} drivers[] = {
    [CAPACITY_MLX4] = {"mlx4", "mlx4_core", "log_num_mtt"},
    [CAPACITY_MTHCA] = {"mthca", "ib_mthca", "num_mtt"},
};

struct capacity capacity_read(const char *adapter)
{
    struct capacity capacity = {CAPACITY_AUTOMATIC};

    for (size_t i = CAPACITY_MLX4; i < LENGTH(drivers); i++) {
        if (strncmp(adapter, drivers[i].prefix, strlen(drivers[i].prefix)) != 0)
            continue;
        char *folder = file_system_path("/sys/module/%s/parameters", drivers[i].module);
        char *path = xasprintf("%s/%s", folder, drivers[i].parameter);

        if (access(path, F_OK) == 0)
            capacity = (struct capacity){
                (enum capacity_driver)i, knob_number(folder, drivers[i].parameter),
                knob_number(folder, "log_mtts_per_seg"), knob_number(folder, "fmr_reserved_mtts")};
        free(path);
        free(folder);
    }
    return capacity;
}

static int64_t times(int64_t one, int64_t other)
{
    int64_t product;

    return __builtin_mul_overflow(one, other, &product) ? INT64_MAX : product;
}

static int64_t power_of_two(int64_t log)
{
    return log > LARGEST_LOG ? INT64_MAX : (int64_t)1 << log;
}

static int64_t free_segments(const struct capacity *capacity)
{
    int64_t given = capacity->segments;

    if (capacity->driver == CAPACITY_MLX4)
        return power_of_two(given < 0    ? DEFAULT_LOG_SEGMENTS
                            : given == 0 ? MLX4_LOG_SEGMENTS_FOR_ZERO
                                         : given);
    int64_t all = given < 0 ? power_of_two(DEFAULT_LOG_SEGMENTS) : given;
    int64_t reserved = capacity->reserved < 0 ? 0 : capacity->reserved;
    return all > reserved ? all - reserved : 0;
}

int64_t capacity_bytes(const struct capacity *capacity, int64_t ram, int64_t page)
{
    int64_t log =
        capacity->log_per_segment < 0 ? DEFAULT_LOG_PER_SEGMENT : capacity->log_per_segment;

    if (capacity->driver == CAPACITY_AUTOMATIC)
        return times(ram, 2);
    return times(times(free_segments(capacity), power_of_two(log)), page);
}

char *capacity_setting(const struct capacity *capacity, int64_t ram, int64_t page)
{
    struct capacity better = *capacity;

    if (capacity_bytes(capacity, ram, page) >= times(ram, 2))
        return NULL;
    for (int log = 1; log <= LARGEST_LOG; log++) {
        better.segments = capacity->driver == CAPACITY_MLX4 ? log : power_of_two(log);
        if (capacity_bytes(&better, ram, page) >= times(ram, 2))
            break;
    }
    return xasprintf("options %s %s=%" PRId64, drivers[capacity->driver].module,
                     drivers[capacity->driver].parameter, better.segments);
}
