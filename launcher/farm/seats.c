#include "launcher/farm/seats.h"

#include <stdlib.h>
#include <sys/param.h>

#include "alloc/allotment.h"
#include "alloc/ledger.h"
#include "base/env.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/agent/binding.h"

struct seats {
    const struct request *request;
    struct hardware *hardware;
    struct ledger *ledger;
    int width;   /* the cores of each */
    int offered; /* 0 where one job needs more than there is */
    struct process_place *places;
    int count;
};

static int measure(struct seats *seats, const json_t *setup, struct error *error)
{
    const struct part *part = seats->request->parts;
    json_t *summary = hardware_summarize(seats->hardware, &seats->request->wish);
    int cores = MAX(wire_int(summary, "cores"), 1);
    int threads = hwloc_bitmap_weight(seats->hardware->usable);
    int ranks = MAX(part->ranks, 1);
    int64_t width = (int64_t)ranks *
                    MAX(allotment_cores_of(seats->request, part, wire_bool(summary, "card")), 1);
    int slots = wire_int(setup, "slots");
    int capacity = wire_int(setup, "capacity");

    json_decref(summary);
    seats->width = (int)MIN(width, cores);
    seats->offered = (int)(slots ? slots / ranks : cores / width);
    if (capacity)
        seats->offered = (int)MIN(seats->offered, capacity / width);
    if (part->cores > 1 && width > threads && !seats->request->overcommit)
        return error_set(error,
                         "too few cores: each job asks for %lld, but the farm may use %d; "
                         "--overcommit lets it run",
                         (long long)width, cores);
    return 0;
}

struct seats *seats_create(const struct request *request, const json_t *setup, struct error *error)
{
    struct seats *seats = xmalloc(sizeof *seats);

    *seats = (struct seats){request, hardware_discover(false, error)};
    if (!seats->hardware || measure(seats, setup, error) < 0) {
        seats_destroy(seats);
        return NULL;
    }
    seats->ledger = ledger_create(&(struct ledger_setting){
        wire_name(setup, "launch"), env_get(&request->env, "MUSTER_LAUNCH_ID")});
    return seats;
}

void seats_destroy(struct seats *seats)
{
    if (!seats)
        return;
    for (int i = 0; i < seats->count; i++)
        binding_release(&seats->places[i]);
    free(seats->places);
    ledger_destroy(seats->ledger);
    hardware_destroy(seats->hardware);
    free(seats);
}

json_t *seats_offer(const struct seats *seats)
{
    return json_pack("{si sb}", "seats", MAX(seats->offered, 1), "cramped", seats->offered == 0);
}

/* A seat is placed as a rank with that many cores would be. */
static struct placement *place(const struct seats *seats, int count, struct error *error)
{
    const struct hardware *hardware = seats->hardware;
    int cpus = hwloc_bitmap_last(hardware->usable) + 1;
    int *load = xcalloc((size_t)cpus, sizeof *load);
    struct placement_rank *ranks = xcalloc((size_t)count, sizeof *ranks);

    for (int cpu = 0; cpu < cpus; cpu++)
        load[cpu] = ledger_cpu_load(seats->ledger, (unsigned)cpu);
    for (int i = 0; i < count; i++)
        ranks[i].cores = seats->width;
    struct placement *placement = placement_create(
        &(struct placement_request){hardware->topology, hardware->usable, hardware->quota, load,
                                    &seats->request->wish, .ranks = ranks, .rank_count = count},
        error);
    free(ranks);
    free(load);
    return placement;
}

int seats_take(struct seats *seats, int count, struct error *error)
{
    hwloc_topology_t topology = seats->hardware->topology;
    struct placement *placement = NULL;

    do {
        placement_destroy(placement);
        ledger_begin(seats->ledger);
        if (!(placement = place(seats, count, error))) {
            ledger_cancel(seats->ledger);
            return -1;
        }
        for (int i = 0; i < count; i++)
            ledger_claim_cpus(seats->ledger, placement_seat(placement, i)->claim);
    } while (!ledger_commit(seats->ledger));

    seats->places = xcalloc((size_t)count, sizeof *seats->places);
    seats->count = count;
    for (int i = 0; i < count && hwloc_topology_is_thissystem(topology); i++)
        binding_set_cpus(topology, placement_seat(placement, i)->claim, &seats->places[i]);
    placement_destroy(placement);
    return 0;
}

const struct process_place *seats_place(const struct seats *seats, int seat)
{
    return &seats->places[seat];
}
