#include "pool/schedule/state.h"

#include <stdlib.h>
#include <string.h>

#include "base/wire.h"

void state_changed(struct scheduler *scheduler)
{
    for (size_t i = 0; scheduler->outlook && i < SCHEDULER_DEPTH; i++)
        free(scheduler->outlook->reasons[i].text);
    free(scheduler->outlook);
    scheduler->outlook = NULL;
    scheduler->unvisited = SIZE_MAX;
}

void state_begin(struct scheduler *scheduler, struct lease *lease)
{
    lease_attach(lease);
    if (!lease->job)
        list_insert(&scheduler->leases, lease, lease_compare);
    if (lease->role == LEASE_RESERVED)
        list_insert(&scheduler->reservations, lease, state_compare_reservations);
}

void state_end(struct scheduler *scheduler, struct lease *lease)
{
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
