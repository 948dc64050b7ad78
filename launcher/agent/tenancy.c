#include "launcher/agent/tenancy.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "alloc/ledger.h"
#include "base/env.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/wire.h"
#include "rdma/claims.h"

#define NATIVE_USE "native"
#define DEVICE_USE "offload"

struct tenancy {
    const struct node *node;
    struct ledger *ledger;
    struct queue plans;
    hwloc_bitmap_t tuned;     /* the CPUs to which --cpu-freq was last applied */
    json_t *kept_windows;     /* the claims of worlds that have run */
    struct strv native_cards; /* of this host, on which the job has had ranks */
};

static bool binds(const struct tenancy *tenancy)
{
    return tenancy->node->request->wish.cpu_bind != WISH_CPU_NONE;
}

static const struct seat *seat_of(const struct plan *plan, int local_rank)
{
    return placement_seat(plan->allotment->placement, local_rank);
}

static void add_claims(const struct plan *plan, hwloc_bitmap_t cpus)
{
    for (int i = 0; i < plan->world.local_count; i++)
        hwloc_bitmap_or(cpus, cpus, seat_of(plan, i)->claim);
}

/* Appends a move for each running rank whose mask changes. Its `from` is the caller's to free. */
static void find_moves(const struct tenancy *tenancy, struct plan *plan,
                       struct affinity_move **moves, size_t *count)
{
    hwloc_bitmap_t others = xcheck(hwloc_bitmap_dup(ledger_taken_cpus(tenancy->ledger)));
    const struct plan *other;

    for (size_t i = 0; (other = queue_at(&tenancy->plans, i)); i++)
        if (other != plan)
            add_claims(other, others);
    for (int i = 0; i < plan->world.local_count; i++) {
        hwloc_bitmap_t before = plan->world.cpus[i];
        hwloc_bitmap_t mask = plan->world.cpus[i] = xcheck(hwloc_bitmap_alloc());

        placement_mask(plan->allotment->placement, i, others, mask);
        if (plan->metered[i] >= 0 && !hwloc_bitmap_isequal(before, mask)) {
            *moves = xextend(*moves, *count, sizeof **moves);
            (*moves)[(*count)++] = (struct affinity_move){plan->metered[i], before, mask};
        } else {
            hwloc_bitmap_free(before);
        }
    }
    hwloc_bitmap_free(others);
}

static void limit_memory(const struct tenancy *tenancy)
{
    const struct node *node = tenancy->node;
    int64_t sum = 0;

    for (size_t i = 0; i < tenancy->plans.count; i++)
        sum += ((const struct plan *)queue_at(&tenancy->plans, i))->allotment->memory;
    if (sum > 0)
        meter_limit(node->meter, node->request->memory ? node->request->memory : sum);
}

static void set_frequency(const struct tenancy *tenancy)
{
    const struct node *node = tenancy->node;
    hwloc_bitmap_t cpus = xcheck(hwloc_bitmap_alloc());
    const struct plan *plan;
    struct error why_not;

    for (size_t i = 0; (plan = queue_at(&tenancy->plans, i)); i++)
        for (int rank = 0; rank < plan->world.local_count; rank++)
            hwloc_bitmap_or(cpus, cpus,
                            plan->world.cpus ? plan->world.cpus[rank] : node->hardware->usable);
    if (!hwloc_bitmap_isequal(cpus, tenancy->tuned) &&
        meter_tune(node->meter, cpus, &why_not) < 0 && hwloc_bitmap_iszero(tenancy->tuned))
        node_warn(node, "%s", why_not.text);
    hwloc_bitmap_copy(tenancy->tuned, cpus);
    hwloc_bitmap_free(cpus);
}

/* Brings all masks in line with the ledger as it was last read, and the memory limit and the
 * frequency with those. */
static void review(const struct tenancy *tenancy)
{
    struct affinity_move *moves = NULL;
    size_t count = 0;

    limit_memory(tenancy);
    if (json_array_size(ledger_others(tenancy->ledger)) > 0)
        meter_note_sharing(tenancy->node->meter);
    for (size_t i = 0; binds(tenancy) && i < tenancy->plans.count; i++)
        find_moves(tenancy, queue_at(&tenancy->plans, i), &moves, &count);
    if (count > 0)
        meter_move(tenancy->node->meter, moves, count);
    for (size_t i = 0; i < count; i++)
        hwloc_bitmap_free((hwloc_bitmap_t)moves[i].from);
    free(moves);
    if (tenancy->node->request->frequency)
        set_frequency(tenancy);
}

static void on_changed(void *context)
{
    const struct tenancy *tenancy = context;

    ledger_begin(tenancy->ledger);
    ledger_cancel(tenancy->ledger);
    review(tenancy);
}

static void claim_devices(struct ledger *ledger, const struct plan *plan, enum device_kind kind)
{
    const struct device *device;

    for (int rank = 0; rank < plan->world.local_count; rank++)
        for (int i = 0; (device = placement_device(plan->allotment->placement, rank, kind, i)); i++)
            ledger_claim_resource(ledger, device->name, DEVICE_USE);
}

/* A new array. */
static json_t *list_windows(const struct tenancy *tenancy)
{
    json_t *claims = json_copy(tenancy->kept_windows);
    const struct plan *plan;

    for (size_t i = 0; (plan = queue_at(&tenancy->plans, i)); i++)
        json_array_extend(claims, hookup_claims(plan->hookup));
    return claims;
}

/* The registered memory that this launch's ranks have been told they may have. */
static int64_t count_promised(const struct tenancy *tenancy)
{
    int64_t sum = 0;

    for (size_t i = 0; i < tenancy->plans.count; i++)
        sum += hookup_promised(((const struct plan *)queue_at(&tenancy->plans, i))->hookup);
    return sum;
}

/* Writes this launch's entry afresh. */
static void claim_all(const struct tenancy *tenancy)
{
    hwloc_bitmap_t cpus = xcheck(hwloc_bitmap_alloc());
    const struct plan *plan;

    json_object_clear(ledger_own(tenancy->ledger));
    if (tenancy->node->network)
        json_object_update_new(
            ledger_own(tenancy->ledger),
            json_pack("{ss so}", "job", tenancy->node->job, CLAIMS_MEMBER, list_windows(tenancy)));
    for (size_t i = 0; (plan = queue_at(&tenancy->plans, i)); i++) {
        if (binds(tenancy))
            add_claims(plan, cpus);
        claim_devices(tenancy->ledger, plan, DEVICE_GPU);
        claim_devices(tenancy->ledger, plan, DEVICE_MIC);
    }
    if (count_promised(tenancy) > 0)
        json_object_set_new(ledger_own(tenancy->ledger), "registered",
                            json_integer(count_promised(tenancy)));
    for (size_t i = 0; i < tenancy->native_cards.count; i++)
        ledger_claim_resource(tenancy->ledger, tenancy->native_cards.items[i], NATIVE_USE);
    ledger_claim_cpus(tenancy->ledger, cpus);
    hwloc_bitmap_free(cpus);
}

/* By OS index, with this job's earlier worlds. The caller frees the result. */
static int *count_load(const struct tenancy *tenancy)
{
    int size = hwloc_bitmap_last(tenancy->node->hardware->usable) + 1;
    int *load = xcalloc((size_t)size, sizeof *load);
    const struct plan *plan;

    for (int cpu = 0; cpu < size; cpu++)
        load[cpu] = ledger_cpu_load(tenancy->ledger, (unsigned)cpu);
    for (size_t i = 0; (plan = queue_at(&tenancy->plans, i)); i++)
        for (int rank = 0; rank < plan->world.local_count; rank++)
            for (int cpu = -1;
                 (cpu = hwloc_bitmap_next(seat_of(plan, rank)->claim, cpu)) >= 0 && cpu < size;)
                load[cpu]++;
    return load;
}

static int device_load(void *ledger, const char *name)
{
    return ledger_resource_load(ledger, name);
}

static int allot(struct tenancy *tenancy, struct plan *plan, struct error *error)
{
    const struct devices *devices = &tenancy->node->hardware->devices;
    struct strv withheld = {0};
    int *load = count_load(tenancy);

    for (int i = 0; i < devices->count; i++) {
        const char *name = devices->items[i].name;

        if (strv_contains(&tenancy->native_cards, name) ||
            !ledger_is_available(tenancy->ledger, name, DEVICE_USE))
            strv_add(&withheld, name);
    }
    int result = plan_allot(plan, tenancy->node,
                            (struct allotment_order){.withheld = &withheld,
                                                     .load = load,
                                                     .device_load = device_load,
                                                     .context = tenancy->ledger},
                            error);

    free(load);
    strv_release(&withheld);
    return result;
}

static int take_cards(struct tenancy *tenancy, const struct plan *plan, struct error *error)
{
    for (size_t i = 0; i < plan->native_cards.count; i++) {
        const char *card = plan->native_cards.items[i];

        if (!ledger_is_available(tenancy->ledger, card, NATIVE_USE))
            return error_set(error, "no rank can run on %s, since another launch offloads to it",
                             card);
        if (!strv_contains(&tenancy->native_cards, card))
            strv_add(&tenancy->native_cards, card);
    }
    return 0;
}

static enum windows_outcome take_all(struct tenancy *tenancy, struct plan *plan, struct error *why)
{
    if (take_cards(tenancy, plan, why) < 0)
        return WINDOWS_IMPOSSIBLE;
    if (plan->world.local_count == 0)
        return WINDOWS_TAKEN;
    if (allot(tenancy, plan, why) < 0)
        return WINDOWS_IMPOSSIBLE;
    json_t *own = list_windows(tenancy);
    const json_t *others = ledger_others(tenancy->ledger);
    int64_t promised = count_promised(tenancy);
    for (size_t i = 0; i < json_array_size(others); i++)
        promised += MIN(wire_int64(json_array_get(others, i), "registered"), INT64_MAX - promised);
    enum windows_outcome outcome =
        hookup_create(tenancy->node, &plan->world, plan->allotment,
                      ledger_everyone(tenancy->ledger), own, promised, &plan->hookup, why);
    if (outcome == WINDOWS_TAKEN)
        queue_push(&tenancy->plans, plan);
    json_decref(own);
    return outcome;
}

static void forget(struct tenancy *tenancy, struct plan *plan)
{
    queue_remove(&tenancy->plans, plan);
    hookup_destroy(plan->hookup);
    plan->hookup = NULL;
}

static bool shares_a_device(const struct plan *plan)
{
    const struct device *device;

    for (int rank = 0; rank < plan->world.local_count; rank++)
        for (enum device_kind kind = DEVICE_GPU; kind <= DEVICE_MIC; kind++)
            for (int i = 0; (device = placement_device(plan->allotment->placement, rank, kind, i));
                 i++)
                if (device->load > 0)
                    return true;
    return false;
}

static void tell_crowding(const struct tenancy *tenancy, struct plan *plan)
{
    const struct node *node = tenancy->node;
    hwloc_bitmap_t claimed = xcheck(hwloc_bitmap_alloc());
    bool threads_crowd = placement_oversubscribed(plan->allotment->placement) &&
                         plan->world.local_count <= node->cores;

    if (threads_crowd)
        node_warn(node, "oversubscribed: the ranks' %d threads share %d cores",
                  plan->allotment->cores, node->cores);
    if (binds(tenancy))
        add_claims(plan, claimed);
    if (hwloc_bitmap_intersects(claimed, ledger_taken_cpus(tenancy->ledger))) {
        node_warn(node, "other launches hold the cores, so this one shares the least loaded");
        threads_crowd = true;
    }
    if (shares_a_device(plan))
        node_warn(node, "other launches hold the devices, so this one shares the least used");
    plan->world.oversubscribed |= threads_crowd;
    hwloc_bitmap_free(claimed);
}

enum windows_outcome tenancy_admit(struct tenancy *tenancy, struct plan *plan, struct error *why)
{
    do {
        forget(tenancy, plan);
        ledger_begin(tenancy->ledger);
        enum windows_outcome outcome = take_all(tenancy, plan, why);
        if (outcome != WINDOWS_TAKEN) {
            ledger_cancel(tenancy->ledger);
            return outcome;
        }
        claim_all(tenancy);
    } while (!ledger_commit(tenancy->ledger));

    const char *trouble = ledger_trouble(tenancy->ledger);
    if (trouble && tenancy->node->network) {
        error_set(why, "no window can be taken: %s", trouble);
        return WINDOWS_IMPOSSIBLE;
    }
    if (trouble)
        node_warn(tenancy->node, "this launch cannot keep apart from others: %s", trouble);
    if (plan->hookup && hookup_load(plan->hookup, why) < 0)
        return WINDOWS_IMPOSSIBLE;
    if (plan->hookup)
        tell_crowding(tenancy, plan);
    if (tenancy->node->network)
        tenancy_update(tenancy);
    else
        review(tenancy);
    return WINDOWS_TAKEN;
}

void tenancy_update(struct tenancy *tenancy)
{
    do {
        ledger_begin(tenancy->ledger);
        claim_all(tenancy);
    } while (!ledger_commit(tenancy->ledger));
    review(tenancy);
}

void tenancy_release(struct tenancy *tenancy, struct plan *plan, bool has_run)
{
    if (has_run) {
        json_array_extend(tenancy->kept_windows, hookup_claims(plan->hookup));
        queue_remove(&tenancy->plans, plan);
    } else {
        forget(tenancy, plan);
    }
    tenancy_update(tenancy);
}

struct tenancy *tenancy_create(const struct node *node)
{
    struct tenancy *tenancy = xmalloc(sizeof *tenancy);

    *tenancy =
        (struct tenancy){node, .tuned = xcheck(hwloc_bitmap_alloc()), .kept_windows = json_array()};
    tenancy->ledger = ledger_create(
        &(struct ledger_setting){node->job, env_get(&node->request->env, "MUSTER_LAUNCH_ID"),
                                 .loop = node->loop, .changed = on_changed, .context = tenancy});
    return tenancy;
}

void tenancy_destroy(struct tenancy *tenancy)
{
    if (!tenancy)
        return;
    ledger_destroy(tenancy->ledger);
    queue_release(&tenancy->plans);
    hwloc_bitmap_free(tenancy->tuned);
    json_decref(tenancy->kept_windows);
    strv_release(&tenancy->native_cards);
    free(tenancy);
}
