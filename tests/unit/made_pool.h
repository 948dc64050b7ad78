/* A scheduler with made-up nodes, for the tests of pool/schedule/. */
#pragma once

#include <stdio.h>
#include <unistd.h>

#include "alloc/hardware.h"
#include "base/file.h"
#include "base/size.h"
#include "base/wire.h"
#include "pool/schedule/scheduler.h"
#include "tests/unit/unit.h"

/* A POOL_NODE body. Its GPUs, an a100 and a v100 in turn, are beside the last package. */
static inline json_t *make_node(const char *topology, int gpus, int64_t memory)
{
    struct error error;
    struct hardware *hardware = hardware_load(topology, &error);

    assert_non_null(hardware);
    int packages = hwloc_get_nbobjs_by_type(hardware->topology, HWLOC_OBJ_PACKAGE);
    hwloc_obj_t last = hwloc_get_obj_by_type(hardware->topology, HWLOC_OBJ_PACKAGE, packages - 1);

    for (int i = 0; i < gpus; i++)
        devices_add_gpu(&hardware->devices,
                        (struct device){DEVICE_GPU, DEVICE_CUDA, .model = i % 2 ? "V100" : "A100",
                                        .cpus = last->cpuset});
    char *kind = hardware_kind(hardware);
    json_t *body = json_pack("{so ss sI si sI ss}", "hardware", hardware_to_json(hardware, &error),
                             "kind", kind, "memory_bytes", (json_int_t)memory, "windows", 8,
                             "table_bytes", (json_int_t)4 * SIZE_GIB, "relay", "relay");
    free(kind);
    hardware_destroy(hardware);
    return body;
}

/* Brings up n<first> to n<last>, and takes the body. */
static inline void add_nodes(struct scheduler *scheduler, int first, int last, json_t *body)
{
    for (int i = first; i <= last; i++) {
        char name[16];

        snprintf(name, sizeof name, "n%d", i);
        assert_int_equal(scheduler_node_up(scheduler, name, body, &(struct error){0}), 0);
    }
    json_decref(body);
}

static inline struct config *make_config(const char *text, struct error *error)
{
    char path[] = "/tmp/muster-config-XXXXXX";
    int fd = mkstemp(path);

    assert_int_equal(file_write_fd(fd, text, strlen(text)), 0);
    close(fd);
    struct config *config = config_load(path, error);
    unlink(path);
    return config;
}

static inline void configure(struct scheduler *scheduler, const char *text)
{
    struct error error;
    struct config *config = make_config(text, &error);

    if (!config)
        fail_msg("%s", error.text);
    scheduler_configure(scheduler, config);
}
