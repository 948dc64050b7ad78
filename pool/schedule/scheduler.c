/* What the caller reports. The rest of scheduler.h is in dispatch.c, outlook.c, reservation.c and
 * lease.c. */
#include "pool/schedule/scheduler.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "pool/schedule/quota.h"
#include "pool/schedule/ranking.h"
#include "pool/schedule/reason.h"

struct scheduler *scheduler_create(void)
{
    struct scheduler *scheduler = xmalloc(sizeof *scheduler);

    *scheduler = (struct scheduler){cluster_create(), .backfill = true};
    parties_configure(&scheduler->parties, cluster_config(scheduler->cluster));
    return scheduler;
}

static void destroy_with_steps(struct lease *lease)
{
    for (int i = 0; i < lease->count; i++)
        while (lease->shares[i].inner && !LIST_EMPTY(&lease->shares[i].inner->running))
            lease_destroy(LIST_FIRST(&lease->shares[i].inner->running)->lease);
    lease_destroy(lease);
}

void scheduler_destroy(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    state_changed(scheduler);
    backlog_release(&scheduler->backlog);
    for (size_t i = 0; i < scheduler->leases.count; i++)
        destroy_with_steps(scheduler->leases.items[i]);
    list_release(&scheduler->leases);
    list_release(&scheduler->reservations);
    list_release(&scheduler->stirred);
    parties_release(&scheduler->parties);
    cluster_destroy(scheduler->cluster);
    free(scheduler);
}

void scheduler_configure(struct scheduler *scheduler, struct config *config)
{
    cluster_configure(scheduler->cluster, config);
    parties_configure(&scheduler->parties, config);
    state_changed(scheduler);
}

const struct config *scheduler_config(const struct scheduler *scheduler)
{
    return cluster_config(scheduler->cluster);
}

void scheduler_set_backfill(struct scheduler *scheduler, bool backfill)
{
    scheduler->backfill = backfill;
}

json_t *scheduler_list_partitions(struct scheduler *scheduler)
{
    return cluster_list_partitions(scheduler->cluster);
}

json_t *scheduler_list_nodes(struct scheduler *scheduler)
{
    return cluster_list_nodes(scheduler->cluster);
}

static void set_text(char **text, const char *value)
{
    free(*text);
    *text = value ? xstrdup(value) : NULL;
}

void scheduler_add_node(struct scheduler *scheduler, const char *name)
{
    cluster_set_removed(scheduler->cluster, cluster_enter(scheduler->cluster, name), false);
    state_changed(scheduler);
}

int scheduler_node_up(struct scheduler *scheduler, const char *name, json_t *body,
                      struct error *error)
{
    struct node *node = cluster_enter(scheduler->cluster, name);

    scheduler_add_node(scheduler, name);
    if (cluster_equip(scheduler->cluster, node, body, error) < 0)
        return -1;
    node->up = true;
    set_text(&node->down_why, NULL);
    for (struct share *share = LIST_FIRST(&node->running); share; share = LIST_NEXT(share, link))
        state_stir(scheduler, share->lease);
    return 0;
}

void scheduler_node_down(struct scheduler *scheduler, const char *name, const char *why)
{
    struct node *node = cluster_find(scheduler->cluster, name);

    if (!node)
        return;
    node->up = false;
    set_text(&node->down_why, why);
    state_changed(scheduler);
}

void scheduler_set_load(struct scheduler *scheduler, const char *name, double load)
{
    struct node *node = cluster_find(scheduler->cluster, name);

    if (node)
        node->load = load;
}

void scheduler_drain(struct scheduler *scheduler, const char *name, const char *why)
{
    struct node *node = cluster_find(scheduler->cluster, name);

    if (node)
        set_text(&node->drain_why, why);
    state_changed(scheduler);
}

bool scheduler_node_busy(struct scheduler *scheduler, const char *name)
{
    const struct node *node = cluster_find(scheduler->cluster, name);

    return node && !LIST_EMPTY(&node->running);
}

void scheduler_remove_node(struct scheduler *scheduler, const char *name)
{
    scheduler_drain(scheduler, name, NULL);
    scheduler_node_down(scheduler, name, NULL);
    cluster_set_removed(scheduler->cluster, cluster_enter(scheduler->cluster, name), true);
}

int scheduler_check(struct scheduler *scheduler, const struct order *order, struct error *error)
{
    struct search search;
    struct terms terms;

    terms_init(&terms, order, &scheduler->parties);
    int result = search_init(&search, scheduler, &terms, 0, error);
    if (result == 0 && (reason_check(&search, error) < 0 || quota_check_alone(&search, error) < 0))
        result = error_set(error, "the %s can never run: %s", order->within ? "launch" : "job",
                           error->text);
    search_release(&search);
    terms_release(&terms);
    return result;
}

struct ticket *scheduler_submit(struct scheduler *scheduler, const struct order *order, int count)
{
    struct ticket *ticket = backlog_add(&scheduler->backlog, order, &scheduler->parties);

    scheduler_set_count(scheduler, ticket, count);
    return ticket;
}

void scheduler_set_count(struct scheduler *scheduler, struct ticket *ticket, int count)
{
    if (count > 0 && !ticket->line->waiting.count)
        ranking_admit(scheduler, ticket->line);
    backlog_set_count(&scheduler->backlog, ticket, count);
    if (ticket->line->terms.job)
        state_stir(scheduler, ticket->line->terms.job);
    state_changed(scheduler);
}

void scheduler_withdraw(struct scheduler *scheduler, struct ticket *ticket)
{
    if (!ticket)
        return;
    backlog_remove(&scheduler->backlog, ticket);
    state_changed(scheduler);
}

static const char *given(const char *name)
{
    return name && *name ? name : NULL;
}

const char *scheduler_partition_of(struct scheduler *scheduler, const struct order *order)
{
    if (order->within)
        return order->within->partition;
    return search_partition(scheduler, given(order->partition), given(order->reservation));
}

struct lease *scheduler_restore(struct scheduler *scheduler, const struct order *order,
                                const json_t *grant, double start_time)
{
    struct terms terms;

    terms_init(&terms, order, &scheduler->parties);
    struct view view = {start_time, terms.time_limit ? start_time + terms.time_limit : INFINITY,
                        .partition = scheduler_partition_of(scheduler, order)};
    struct lease *lease = state_read_grant(scheduler, LEASE_RUNNING, &terms, &view, grant);

    lease->owner = order->owner;
    lease->time_limit = terms.time_limit;
    if (terms.reservation)
        set_text(&lease->reservation, terms.reservation);
    state_begin(scheduler, lease);
    state_changed(scheduler);
    terms_release(&terms);
    return lease;
}

void scheduler_release(struct scheduler *scheduler, struct lease *lease)
{
    if (!lease)
        return;
    if (lease->job)
        state_stir(scheduler, lease->job);
    state_end(scheduler, lease);
    state_changed(scheduler);
}

void scheduler_charge(struct scheduler *scheduler, const struct lease *lease, double end)
{
    double used = (double)lease->size[CONFIG_CORES] * fmax(end - lease->begin, 0);

    for (int kind = 0; kind < PARTY_KINDS; kind++)
        if (lease->parties[kind])
            parties_charge(&scheduler->parties, lease->parties[kind], used, end);
}

json_t *scheduler_take_usage(struct scheduler *scheduler)
{
    return parties_take_usage(&scheduler->parties);
}

void scheduler_restore_usage(struct scheduler *scheduler, const json_t *row)
{
    parties_restore_usage(&scheduler->parties, row);
}
