#include "pool/schedule/fit.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "pool/schedule/tally.h"

/* Until the ranks are dealt, a fit_node's `ranks` is its room. */

/* A run of the fit's nodes under one switch. */
struct group {
    int first, count;
    int64_t room;
};

static int by_index(const void *a, const void *b)
{
    return node_compare(((const struct fit_node *)a)->node, ((const struct fit_node *)b)->node);
}

static int by_room(const void *a, const void *b)
{
    int order = ((const struct fit_node *)b)->ranks - ((const struct fit_node *)a)->ranks;

    return order ? order : by_index(a, b);
}

static int by_cost(const void *a, const void *b)
{
    int order =
        LIST_COMPARE(((const struct fit_node *)a)->cost, ((const struct fit_node *)b)->cost);

    return order ? order : by_room(a, b);
}

static int by_switch(const void *a, const void *b)
{
    int order = ((const struct fit_node *)a)->node->switch_number -
                ((const struct fit_node *)b)->node->switch_number;

    return order ? order : by_index(a, b);
}

static int by_size(const void *a, const void *b)
{
    const struct group *one = a, *other = b;

    return one->room != other->room ? LIST_COMPARE(other->room, one->room)
                                    : other->first - one->first;
}

static void sort(struct fit *fit, int (*order)(const void *, const void *))
{
    qsort(fit->nodes, (size_t)fit->count, sizeof *fit->nodes, order);
}

static void add(struct fit *fit, struct fit_node node)
{
    fit->nodes = xextend(fit->nodes, (size_t)fit->count, sizeof *fit->nodes);
    fit->nodes[fit->count++] = node;
}

static void count_group(struct tally *tally, const struct fit *fit, struct group group, int change)
{
    for (int i = 0; i < group.count; i++)
        tally_count(tally, fit->nodes[group.first + i].ranks, change);
}

/* Returns the switches, the largest first, for the caller to free. */
static struct group *form_groups(struct fit *fit, size_t *count)
{
    struct group *groups = xcalloc((size_t)fit->count, sizeof *groups);

    sort(fit, by_switch);
    for (int i = 0; i < fit->count; i++) {
        if (i == 0 || fit->nodes[i].node->switch_number != fit->nodes[i - 1].node->switch_number)
            groups[(*count)++].first = i;
        groups[*count - 1].count++;
        groups[*count - 1].room += fit->nodes[i].ranks;
    }
    qsort(groups, *count, sizeof *groups, by_size);
    return groups;
}

/* Takes the largest switches, until the smallest one that completes the job can be added. */
static void keep_few_switches(struct fit *fit, const struct need *need, int least,
                              struct tally *tally)
{
    size_t count = 0;
    struct group *groups = form_groups(fit, &count);
    struct fit kept = {0};
    bool complete = false;

    tally_clear(tally);
    for (size_t next = 0; !complete; next++) {
        struct group group = groups[next];

        for (size_t i = count; !complete && i-- > next;) {
            group = groups[i];
            if (tally->nodes + group.count < least ||
                tally->ranks + group.room < need->demand.ranks)
                continue;
            count_group(tally, fit, group, 1);
            complete = tally_suffices(tally, need, least);
            count_group(tally, fit, group, -1);
        }
        count_group(tally, fit, group, 1);
        for (int i = 0; i < group.count; i++)
            add(&kept, fit->nodes[group.first + i]);
    }
    free(groups);
    fit_release(fit);
    *fit = kept;
}

static double cost_of(const struct need *need, const struct fit_node *offer,
                      enum fit_preference preference)
{
    const struct node *node = offer->node, *machine = node_machine(node);
    int64_t wanted[RESOURCES], found[RESOURCES];
    double lacking = 0;

    if (preference == FIT_LEAST_LOADED)
        return (machine->load + node->kind->cores - node->free_cores) / node->kind->cores;
    need_wanted(need, node, offer->ranks, wanted);
    need_found(need, node, &node->free, found);
    for (int i = 0; i < RESOURCE_CAP; i++)
        if (found[i] < wanted[i])
            lacking += 1 - (double)found[i] / (double)wanted[i];
    return lacking;
}

/* Keeps the first nodes that hold the need, unless that takes too many. */
static bool keep_first(struct fit *fit, const struct demand *demand, int least)
{
    int count = 0;

    for (int room = 0; count < least || room < demand->ranks; count++)
        room += fit->nodes[count].ranks;
    if (demand->most_nodes && count > demand->most_nodes)
        return false;
    fit->count = count;
    return true;
}

/* A job that names a number of nodes is spread evenly; any other fills them in turn. */
static void deal(struct fit *fit, const struct demand *demand)
{
    int excess = -demand->ranks;

    for (int i = 0; i < fit->count; i++)
        excess += fit->nodes[i].ranks;
    if (!demand->most_nodes && demand->least_nodes == 1) {
        fit->nodes[fit->count - 1].ranks -= excess;
        return;
    }
    sort(fit, by_room);
    for (int level = fit->nodes[0].ranks; excess > 0; level--)
        for (int i = fit->count - 1; i >= 0 && excess > 0; i--)
            if (fit->nodes[i].ranks == level) {
                fit->nodes[i].ranks--;
                excess--;
            }
}

static void choose(struct fit *fit, const struct need *need, enum fit_preference preference,
                   struct tally *tally)
{
    const struct demand *demand = &need->demand;
    int least = MIN(MAX(demand->most_nodes, demand->least_nodes), fit->count);

    if (demand->ranks)
        least = MIN(least, demand->ranks);
    if (preference == FIT_PACKED)
        keep_few_switches(fit, need, least, tally);
    else
        for (int i = 0; i < fit->count; i++)
            fit->nodes[i].cost = cost_of(need, &fit->nodes[i], preference);
    sort(fit, by_cost);
    if (!keep_first(fit, demand, least)) {
        sort(fit, by_room);
        keep_first(fit, demand, least);
    }
    if (demand->ranks)
        deal(fit, demand);
    sort(fit, by_index);
}

bool fit_find(struct fit *fit, const struct need *need, const struct list *nodes,
              const struct view *view, enum fit_preference preference)
{
    const struct demand *demand = &need->demand;
    bool alone = demand->least_nodes == 1 && demand->most_nodes <= 1;

    *fit = (struct fit){0};
    for (size_t i = 0; i < nodes->count; i++) {
        struct node *node = nodes->items[i];
        int room = node_usable(node) ? need_room(need, node, view) : 0;
        bool holds_all = alone && room >= demand->ranks;

        if (!room || (demand->most_nodes == 1 && !holds_all))
            continue;
        if (holds_all && preference == FIT_PACKED)
            fit_release(fit);
        add(fit, (struct fit_node){node, room});
        if (holds_all && preference == FIT_PACKED)
            return true;
    }
    if (fit->count < demand->least_nodes)
        return false;

    struct tally tally = {0};
    count_group(&tally, fit, (struct group){0, fit->count}, 1);
    if (!tally_suffices(&tally, need, demand->least_nodes))
        return false;
    choose(fit, need, preference, &tally);
    return true;
}

void fit_release(struct fit *fit)
{
    free(fit->nodes);
    *fit = (struct fit){0};
}

struct lease *fit_lease(const struct fit *fit, enum lease_role role, struct need *need,
                        const struct view *view)
{
    struct lease *lease = lease_create(role, need, view, fit->count);

    for (int i = 0; i < fit->count; i++) {
        lease->shares[i].node = fit->nodes[i].node;
        lease->shares[i].ranks = fit->nodes[i].ranks;
    }
    return lease;
}
