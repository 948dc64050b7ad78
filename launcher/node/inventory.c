#include "launcher/node/inventory.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "alloc/hardware.h"
#include "base/token.h"
#include "config.h"
#include "rdma/adapters.h"
#include "rdma/fabric.h"
#include "rdma/registration.h"

static json_t *describe_hardware(struct error *error)
{
    struct hardware *hardware =
        hardware_discover(fabric_survey() & (FABRIC_ADAPTER | FABRIC_GPU), error);
    struct strv env = {0};
    json_t *inventory = NULL;

    if (!hardware)
        return NULL;
    strv_add_all(&env, environ);
    devices_narrow(&hardware->devices, &env);
    json_t *description = hardware_to_json(hardware, error);
    if (description) {
        char *kind = hardware_kind(hardware);

        inventory = json_pack("{so ss sI sb}", "hardware", description, "kind", kind,
                              "memory_bytes", (json_int_t)hardware_memory(hardware), "binds",
                              hwloc_topology_is_thissystem(hardware->topology));
        free(kind);
    }
    strv_release(&env);
    hardware_destroy(hardware);
    return inventory;
}

static json_t *describe_adapters(const struct adapters *adapters)
{
    struct allowance allowance = allowance_read();
    struct registration tightest = {0};
    int windows = 0;
    int verbs = 0;

    for (size_t i = 0; i < adapters->count; i++) {
        const struct adapter *adapter = &adapters->items[i];

        windows = i ? MIN(windows, adapter->windows) : adapter->windows;
        if (adapter->kind != ADAPTER_VERBS ||
            (adapter->port_count && !adapter_active_port(adapter)))
            continue;
        struct capacity capacity = capacity_read(adapter->name);
        struct registration limits =
            registration_compute(&allowance, &capacity, &(struct registration_job){.ranks = 1});
        if (verbs++ == 0 || limits.table_bytes < tightest.table_bytes)
            tightest = limits;
    }
    /* Jobs run with the soft limit raised. */
    int64_t memlock = allowance.ipc_lock ? ALLOWANCE_UNLIMITED : allowance.memlock_hard;
    return json_pack("{si sI sI}", "windows", windows, "table_bytes",
                     (json_int_t)tightest.table_bytes, "memlock_bytes",
                     (json_int_t)(verbs ? memlock : 0));
}

json_t *inventory_take(struct error *error)
{
    struct adapters *adapters = adapters_find(true);
    json_t *inventory = adapters_set_windows(adapters, getenv(ADAPTERS_WINDOWS_VARIABLE), error) < 0
                            ? NULL
                            : describe_hardware(error);

    if (inventory) {
        char *instance = token_create(16);

        json_object_update_new(inventory, describe_adapters(adapters));
        json_object_update_new(
            inventory, json_pack("{ss ss}", "version", PACKAGE_VERSION, "instance", instance));
        free(instance);
    }
    adapters_destroy(adapters);
    return inventory;
}
