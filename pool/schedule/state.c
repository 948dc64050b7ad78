#include "pool/schedule/state.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/wire.h"

void state_changed(struct scheduler *scheduler)
{
    for (size_t i = 0; scheduler->outlook && i < SCHEDULER_DEPTH; i++)
        free(scheduler->outlook->reasons[i].text);
    free(scheduler->outlook);
    scheduler->outlook = NULL;
    scheduler->unvisited = SIZE_MAX;
}

/* A restored job's nodes may not have answered yet, so its size is taken from its GRANT. */
static void measure(struct lease *lease)
{
    const struct demand *demand = &lease->need->demand;

    lease->size[CONFIG_JOBS] = 1;
    for (int i = 0; i < lease->count; i++) {
        const struct share *share = &lease->shares[i];
        int64_t asked = MAX(demand->gpus, (int64_t)demand->gpus_per_rank * share->ranks);
        int64_t all = (int64_t)json_array_size(json_object_get(share->entry, "devices"));

        lease->size[CONFIG_CORES] += wire_int(share->entry, "cores");
        lease->size[CONFIG_GPUS] += share->node->kind   ? share->stock.amounts[RESOURCE_GPUS]
                                    : demand->exclusive ? all
                                                        : asked;
    }
}

static void tell_parties(const struct lease *lease, int change)
{
    for (int kind = 0; kind < PARTY_KINDS; kind++)
        if (lease->parties[kind])
            party_hold(lease->parties[kind], lease->size, lease->begin, change);
}

void state_begin(struct scheduler *scheduler, struct lease *lease)
{
    lease_attach(lease);
    measure(lease);
    tell_parties(lease, 1);
    if (!lease->job)
        list_insert(&scheduler->leases, lease, lease_compare);
    if (lease->role == LEASE_RESERVED)
        list_insert(&scheduler->reservations, lease, state_compare_reservations);
}

/* Steps of other jobs may be waiting to borrow what this one gives back. */
static void stir_neighbours(struct scheduler *scheduler, const struct share *share)
{
    const struct shares *running = &node_machine(share->node)->running;

    if (!share->stock.amounts[RESOURCE_WINDOWS] && !share->stock.amounts[RESOURCE_REGISTRATION])
        return;
    for (struct share *other = LIST_FIRST(running); other; other = LIST_NEXT(other, link))
        state_stir(scheduler, other->lease);
}

void state_end(struct scheduler *scheduler, struct lease *lease)
{
    tell_parties(lease, -1);
    for (int i = 0; lease->role == LEASE_RUNNING && i < lease->count; i++)
        stir_neighbours(scheduler, &lease->shares[i]);
    list_remove(&scheduler->leases, lease, lease_compare);
    list_remove(&scheduler->stirred, lease, lease_compare);
    if (lease->role == LEASE_RESERVED)
        list_remove(&scheduler->reservations, lease, state_compare_reservations);
    lease_destroy(lease);
}

void state_stir(struct scheduler *scheduler, struct lease *job)
{
    if (job->lines.count && !list_find(&scheduler->stirred, job, lease_compare))
        list_insert(&scheduler->stirred, job, lease_compare);
}

static struct node *node_of(struct scheduler *scheduler, struct lease *job, const json_t *entry)
{
    char *name = wire_text(entry, "node");
    struct node *node = name ? cluster_enter(scheduler->cluster, name) : NULL;

    free(name);
    return job && node ? list_find(lease_inner_nodes(job), node, node_compare) : node;
}

struct lease *state_read_grant(struct scheduler *scheduler, enum lease_role role,
                               const struct terms *terms, const struct view *view,
                               const json_t *grant)
{
    struct lease *lease = lease_create(role, terms->need, view, (int)json_array_size(grant));

    lease->job = terms->job;
    memcpy(lease->parties, terms->parties, sizeof lease->parties);
    lease->count = 0;
    for (size_t i = 0; i < json_array_size(grant); i++) {
        struct share *share = &lease->shares[lease->count];

        if ((share->node = node_of(scheduler, terms->job, json_array_get(grant, i)))) {
            lease_read_entry(share, json_array_get(grant, i));
            lease->count++;
        }
    }
    return lease;
}

int state_compare_reservations(const void *a, const void *b)
{
    return strcmp(((const struct lease *)a)->id, ((const struct lease *)b)->id);
}

struct lease *state_reservation(const struct scheduler *scheduler, const char *name)
{
    return list_find(&scheduler->reservations, &(struct lease){.id = (char *)name},
                     state_compare_reservations);
}
