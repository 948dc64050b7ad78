#include "pool/schedule/search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "pool/schedule/pick.h"

const char *search_partition(const struct scheduler *scheduler, const char *partition,
                             const char *reservation)
{
    if (partition)
        return partition;
    return reservation ? "" : cluster_default_partition(scheduler->cluster);
}

static int keep_hosts(struct search *search, const struct cluster *cluster, struct error *error)
{
    const struct strv *hosts = &search->need->demand.hosts;
    const struct lease *reservation = search->view.reservation;

    for (size_t i = 0; i < hosts->count; i++) {
        const char *name = hosts->items[i];
        struct node *node = cluster_find(cluster, name);

        if (!node || (node->removed && !search->job))
            return error_set(error, "the pool has no node '%s'", name);
        if (reservation && !list_find(&reservation->nodes, node, node_compare))
            return error_set(error, "reservation '%s' has no node '%s'", reservation->id, name);
        if ((node = list_find(search->nodes, node, node_compare)))
            list_insert(&search->narrowed, node, node_compare);
        else if (search->job)
            return error_set(error, "the job has no node '%s'", name);
        else
            return error_set(error, "partition '%s' has no node '%s'", search->view.partition,
                             name);
    }
    search->nodes = &search->narrowed;
    return 0;
}

static void keep_reserved(struct search *search)
{
    const struct list *reserved = &search->view.reservation->nodes;

    for (size_t i = 0; i < reserved->count; i++)
        if (list_find(search->nodes, reserved->items[i], node_compare))
            list_add(&search->narrowed, reserved->items[i]);
    search->nodes = &search->narrowed;
}

static int drop_excluded(struct search *search, const struct cluster *cluster, struct error *error)
{
    const struct strv *excluded = &search->need->demand.excluded;
    struct list kept = {0};

    for (size_t i = 0; i < excluded->count; i++)
        if (!cluster_find(cluster, excluded->items[i]))
            return error_set(error, "the pool has no node '%s' to exclude", excluded->items[i]);
    for (size_t i = 0; i < search->nodes->count; i++)
        if (!need_excludes(search->need, ((struct node *)search->nodes->items[i])->name))
            list_add(&kept, search->nodes->items[i]);
    list_release(&search->narrowed);
    search->narrowed = kept;
    search->nodes = &search->narrowed;
    return 0;
}

static int apply_partition(struct search *search, struct error *error)
{
    const struct config_section *rules = search->partition->rules;

    search->nodes = &search->partition->nodes;
    search->view.cap = rules->max_cpus_per_node;
    if (!search->time_limit)
        search->time_limit = rules->default_time ? rules->default_time : rules->max_time;
    if (rules->max_time && search->time_limit > rules->max_time)
        return error_set(error,
                         "the job's time limit is %g minutes, but partition '%s' allows %g minutes",
                         search->time_limit / 60, search->view.partition, rules->max_time / 60);
    return 0;
}

int search_init(struct search *search, struct scheduler *scheduler, const struct terms *terms,
                double now, struct error *error)
{
    struct cluster *cluster = scheduler->cluster;
    const struct demand *demand = &terms->need->demand;
    struct view *view = &search->view;

    *search = (struct search){terms->need, terms->job, .time_limit = terms->time_limit, now};
    memcpy(search->parties, terms->parties, sizeof search->parties);
    if (demand->least_loaded || (!terms->job && cluster_config(cluster)->least_loaded))
        search->preference = FIT_LEAST_LOADED;
    view->partition =
        terms->job ? "" : search_partition(scheduler, terms->partition, terms->reservation);
    if (terms->reservation &&
        !(view->reservation = state_reservation(scheduler, terms->reservation)))
        return error_set(error, "there is no reservation '%s'", terms->reservation);
    if (terms->job)
        search->nodes = lease_inner_nodes(terms->job);
    else if (!(search->partition = cluster_partition(cluster, view->partition)))
        return error_set(error, "there is no partition '%s'", view->partition);
    else if (apply_partition(search, error) < 0)
        return -1;
    search_move(search, view->reservation ? MAX(now, view->reservation->begin) : now);
    view->idle = terms->job && demand->overlaps;
    if (demand->hosts.count && keep_hosts(search, cluster, error) < 0)
        return -1;
    if (!demand->hosts.count && view->reservation)
        keep_reserved(search);
    return demand->excluded.count ? drop_excluded(search, cluster, error) : 0;
}

void search_release(struct search *search)
{
    list_release(&search->narrowed);
}

bool search_move(struct search *search, double time)
{
    struct view *view = &search->view;

    view->from = time;
    view->present = time <= search->now;
    view->until = search->time_limit ? time + search->time_limit : INFINITY;
    if (view->reservation)
        view->until = MIN(view->until, view->reservation->end);
    return !view->reservation || time < view->reservation->end;
}

bool search_idle(const struct search *search, struct fit *fit, enum fit_preference preference)
{
    struct view view = search->view;

    view.idle = true;
    return fit_find(fit, search->need, search->nodes, &view, preference);
}

struct lease *search_take(const struct search *search, const struct fit *fit, enum lease_role role)
{
    const struct view *view = &search->view;
    struct lease *lease = fit_lease(fit, role, search->need, view);
    bool cut = view->reservation && view->until == view->reservation->end;

    lease->job = search->job;
    memcpy(lease->parties, search->parties, sizeof lease->parties);
    lease->time_limit = cut ? view->until - view->from : search->time_limit;
    for (int i = 0; i < lease->count; i++)
        pick_stock(search->need, view, &lease->shares[i]);
    return lease;
}
