#include "launcher/node/workplace.h"

#include <sched.h>
#include <stdlib.h>

#include "base/env.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/agent/scratch.h"
#include "launcher/node/blueprint.h"
#include "launcher/node/grant.h"
#include "launcher/pool/protocol.h"
#include "launcher/site/charter.h"
#include "launcher/usage/frequency.h"
#include "launcher/usage/tracker.h"
#include "topo/indexes.h"

void workplace_open(struct workplace *place, const json_t *setup)
{
    place->node = wire_text(setup, "node");
    place->relay = wire_text(setup, "relay");
    place->program = wire_text(setup, "program");
    if (!json_object_get(setup, "folder")) {
        scratch_remove_abandoned();
        place->scratch = scratch_create(&place->trouble);
    }
    place->folder =
        place->scratch ? xstrdup(scratch_path(place->scratch)) : wire_text(setup, "folder");
    place->spare =
        place->scratch ? xstrdup(scratch_staged_path(place->scratch)) : wire_text(setup, "spare");
    char *xml = place->scratch ? wire_to_text(json_object_get(setup, "topology")) : NULL;
    if (xml)
        blueprint_publish(place->folder, place->relay, xml);
    free(xml);
    place->binds = wire_bool(setup, "binds");
    devices_from_json(&place->devices, json_object_get(setup, "devices"), &(struct error){0});
    place->own = request_create();
    place->energy = energy_create(place->loop);
    place->cpus = xcheck(hwloc_bitmap_alloc());
}

void workplace_release(struct workplace *place)
{
    if (!place->node)
        return;
    scratch_remove_tree(place->folder);
    scratch_remove_tree(place->spare);
    scratch_destroy(place->scratch);
    hwloc_bitmap_free(place->cpus);
    energy_destroy(place->energy);
    request_destroy(place->own);
    devices_release(&place->devices);
    free(place->spare);
    free(place->folder);
    free(place->program);
    free(place->relay);
    free(place->node);
}

int workplace_enter(struct workplace *place, const json_t *order, struct error *error)
{
    const char *list = wire_name(json_object_get(order, "grant"), "cpus");
    cpu_set_t mask[TRACKER_MAX_CPUS / CPU_SETSIZE] = {0};

    if (!*place->folder)
        return error_set(error, "%s", place->trouble.text);
    if (json_object_get(order, "tuned"))
        setenv(FREQUENCY_VARIABLE, wire_name(order, "tuned"), 1);
    hwloc_bitmap_zero(place->cpus);
    if (indexes_parse(list, place->cpus, error) < 0)
        return error_set(error, "the grant's CPUs: %s", error->text);
    for (int cpu = -1; (cpu = hwloc_bitmap_next(place->cpus, cpu)) >= 0;)
        CPU_SET_S((size_t)cpu, sizeof mask, mask);
    if (place->binds && sched_setaffinity(0, sizeof mask, mask) < 0)
        return error_system(error, "cannot bind to CPUs %s of %s", list, place->node);
    return 0;
}

void workplace_export(const struct workplace *place, const json_t *grant, struct strv *env)
{
    grant_export_devices(grant, &place->devices, env);
    env_set(env, POOL_RELAY_VARIABLE, "%s", place->relay);
    if (place->scratch && !env_get(env, CHARTER_FOLDER_VARIABLE))
        env_set(env, CHARTER_FOLDER_VARIABLE, "%s", getenv(CHARTER_FOLDER_VARIABLE));
}
