#include "launcher/node/grant.h"

#include <stdlib.h>

#include "base/env.h"
#include "base/wire.h"

static void set_list(struct strv *env, const char *name, const struct strv *ids, const char *none)
{
    char *list = strv_join(ids, ",");

    env_set(env, name, "%s", ids->count ? list : none);
    free(list);
}

/* Our numbers count along the PCI bus. */
static void fix_order(enum device_runtime runtime, struct strv *env)
{
    if (runtime == DEVICE_CUDA)
        env_put(env, "CUDA_DEVICE_ORDER=PCI_BUS_ID");
    if (runtime != DEVICE_LEVEL_ZERO)
        return;
    env_put(env, "ZE_ENABLE_PCI_ID_DEVICE_ORDER=1");
    if (!env_get(env, "ZE_FLAT_DEVICE_HIERARCHY"))
        env_put(env, "ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE");
}

static void export_runtime(const struct strv *names, const struct devices *devices,
                           enum device_runtime runtime, struct strv *env)
{
    struct strv ids = {0};
    struct strv positions = {0};

    for (int i = 0; i < devices->count; i++) {
        const struct device *device = &devices->items[i];

        if (device->runtime == runtime && strv_contains(names, device->name)) {
            strv_addf(&positions, "%zu", ids.count);
            strv_add(&ids, device->id);
        }
    }
    /* To Level Zero and the offload runtime, an empty list is the same as none given. */
    set_list(env, devices_variable(runtime), &ids,
             runtime == DEVICE_CUDA || runtime == DEVICE_ROCM ? "" : "-1");
    /* HIP filters again, within what ROCr shows, and obeys CUDA's variable if its own is unset. */
    if (runtime == DEVICE_ROCM &&
        (env_get(env, "HIP_VISIBLE_DEVICES") || env_get(env, "CUDA_VISIBLE_DEVICES")))
        set_list(env, "HIP_VISIBLE_DEVICES", &positions, "");
    strv_release(&positions);
    strv_release(&ids);
}

void grant_export_devices(const json_t *entry, const struct devices *devices, struct strv *env)
{
    struct strv names = {0};

    wire_to_strv(json_object_get(entry, "devices"), &names);
    for (enum device_runtime runtime = DEVICE_CUDA; runtime < DEVICE_RUNTIMES; runtime++) {
        const struct device *sample = devices_first(devices, runtime);

        if (sample)
            export_runtime(&names, devices, runtime, env);
        if (sample && !sample->inherited)
            fix_order(runtime, env);
    }
    strv_release(&names);
}
