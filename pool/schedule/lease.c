#include "pool/schedule/lease.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/wire.h"
#include "pool/schedule/scheduler.h"
#include "topo/indexes.h"

struct lease *lease_create(enum lease_role role, struct need *need, const struct view *view,
                           int count)
{
    struct lease *lease = xmalloc(sizeof *lease);

    *lease = (struct lease){role,
                            need_share(need),
                            view->from,
                            view->until,
                            .partition = xstrdup(view->partition),
                            .reservation = xstrdup(view->reservation ? view->reservation->id : ""),
                            .shares = xcalloc((size_t)count, sizeof *lease->shares),
                            .count = count};
    for (int i = 0; i < count; i++)
        lease->shares[i].lease = lease;
    return lease;
}

void lease_destroy(struct lease *lease)
{
    if (!lease)
        return;
    for (int i = 0; i < lease->count; i++) {
        node_detach(&lease->shares[i]);
        node_destroy(lease->shares[i].inner);
        json_decref(lease->shares[i].entry);
    }
    list_release(&lease->nodes);
    list_release(&lease->lines);
    need_drop(lease->need);
    json_decref(lease->allowed);
    free(lease->shares);
    free(lease->id);
    free(lease->partition);
    free(lease->reservation);
    free(lease);
}

int lease_compare(const void *a, const void *b)
{
    const struct lease *one = a, *other = b;

    return one->end != other->end ? LIST_COMPARE(one->end, other->end)
                                  : LIST_COMPARE((uintptr_t)a, (uintptr_t)b);
}

static json_t *name_devices(const struct share *share)
{
    const struct share *outer = share->node->outer;
    const struct units *units = outer && !need_wants_devices(share->lease->need)
                                    ? &outer->stock.units
                                    : &share->stock.units;
    json_t *names = json_array();

    for (int unit = UNITS_CORES - 1; (unit = units_next(units, unit)) >= 0;)
        json_array_append_new(names,
                              wire_from_text(share->node->kind->devices[unit - UNITS_CORES]->name));
    return names;
}

static bool overlaps(const struct share *share)
{
    return share->node->outer && share->lease->need->demand.overlaps;
}

static json_t *write_entry(const struct share *share)
{
    const struct node *node = share->node;
    int64_t memory = need_memory(share->lease->need, share->ranks);
    hwloc_bitmap_t cpus =
        kind_cpus_of(node->kind, &(overlaps(share) ? node->outer : share)->stock.units);
    char *list = indexes_format(cpus);

    if (!memory && node->outer)
        memory = wire_int64(node->outer->entry, "memory");
    json_t *entry = json_pack(
        "{so si si ss sI so so}", "node", wire_from_text(node->name), "ranks", share->ranks,
        "cores", units_count_common(&share->stock.units, &node->kind->of[RESOURCE_CORES]), "cpus",
        list, "memory", (json_int_t)memory, "devices", name_devices(share), "relay",
        wire_from_text(node_machine(node)->relay));
    free(list);
    hwloc_bitmap_free(cpus);
    return entry;
}

void lease_attach(struct lease *lease)
{
    for (int i = 0; i < lease->count; i++) {
        struct share *share = &lease->shares[i];

        if (!share->entry && lease->role != LEASE_PLANNED)
            share->entry = write_entry(share);
        if (overlaps(share))
            share->stock = (struct stock){0};
        if (lease->role == LEASE_RESERVED)
            list_insert(&lease->nodes, share->node, node_compare);
        node_attach(share);
    }
}

static void read_stock(struct share *share)
{
    const struct need *need = share->lease->need;
    const struct kind *kind = share->node->kind;
    struct strv devices = {0};

    if (!kind || overlaps(share))
        return;
    hwloc_bitmap_t cpus = xcheck(hwloc_bitmap_alloc());

    need_fill(need, share->node, share->ranks, &share->stock);
    indexes_parse(wire_name(share->entry, "cpus"), cpus, &(struct error){0});
    kind_mark_cores(kind, cpus, &share->stock.units);
    if (need_wants_devices(need))
        wire_to_strv(json_object_get(share->entry, "devices"), &devices);
    for (size_t i = 0; i < devices.count; i++)
        kind_mark_device(kind, devices.items[i], &share->stock.units);
    units_keep(&share->stock.units, &share->node->total.units);
    strv_release(&devices);
    hwloc_bitmap_free(cpus);
}

void lease_read_entry(struct share *share, const json_t *entry)
{
    share->entry = json_deep_copy(entry);
    share->ranks = wire_int(entry, "ranks");
    read_stock(share);
}

static void equip_inner(struct share *share)
{
    struct node *inner = share->inner;

    inner->kind = share->node->kind;
    inner->total = share->stock;
    /* The steps of a job without a memory limit may still set their own. */
    if (!inner->total.amounts[RESOURCE_MEMORY])
        inner->total.amounts[RESOURCE_MEMORY] = share->node->total.amounts[RESOURCE_MEMORY];
    for (int i = RESOURCE_WINDOWS; i <= RESOURCE_REGISTRATION; i++)
        if ((inner->borrows[i] = !inner->total.amounts[i]))
            inner->total.amounts[i] = share->node->total.amounts[i];
    lease_reread(inner);
}

void lease_reread(struct node *node)
{
    for (struct share *share = LIST_FIRST(&node->booked); share; share = LIST_NEXT(share, link))
        read_stock(share);
    for (struct share *share = LIST_FIRST(&node->running); share; share = LIST_NEXT(share, link)) {
        read_stock(share);
        if (share->inner)
            equip_inner(share);
    }
    node_recount(node);
}

const struct list *lease_inner_nodes(struct lease *job)
{
    for (int i = (int)job->nodes.count; i < job->count; i++) {
        struct share *share = &job->shares[i];

        share->inner = node_create(share->node->name, share->node->index);
        share->inner->outer = share;
        equip_inner(share);
        list_insert(&job->nodes, share->inner, node_compare);
    }
    return &job->nodes;
}

void *lease_owner(const struct lease *lease)
{
    return lease->owner;
}

void lease_set_id(struct lease *lease, const char *id)
{
    free(lease->id);
    lease->id = xstrdup(id);
}

json_t *lease_grant(const struct lease *lease)
{
    json_t *grant = json_array();

    for (int i = 0; i < lease->count; i++)
        json_array_append_new(grant, json_copy(lease->shares[i].entry));
    return grant;
}

double lease_time_limit(const struct lease *lease)
{
    return lease->time_limit;
}
