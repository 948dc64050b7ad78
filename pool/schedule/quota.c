#include "pool/schedule/quota.h"

#include <limits.h>
#include <sys/param.h>

static const char *const keys[] = {"MaxJobs", "MaxCores", "MaxGPUs"};
static const char *const nouns[] = {"job", "core", "GPU"};

/* 0 for none. */
static int limit_of(const struct party *party, enum config_limit which)
{
    int limit = party ? party->rules->limits[which] : 0;

    return limit == INT_MAX ? 0 : limit;
}

static int64_t measure_fit(const struct need *need, const struct fit *fit, enum resource resource)
{
    int64_t sum = 0, wanted[RESOURCES];

    for (int i = 0; i < fit->count; i++) {
        need_wanted(need, fit->nodes[i].node, fit->nodes[i].ranks, wanted);
        sum += wanted[resource];
    }
    return sum;
}

/* A node that has not answered may hold all. */
static int count_fewest_nodes(const struct search *search)
{
    const struct demand *demand = &search->need->demand;
    struct view idle = search->view;
    int room = 1;

    idle.idle = true;
    for (size_t i = 0; room < demand->ranks && i < search->nodes->count; i++) {
        const struct node *node = search->nodes->items[i];

        room = MAX(room, node->kind ? need_room(search->need, node, &idle) : demand->ranks);
    }
    return MAX(demand->least_nodes, howmany(demand->ranks, room));
}

/* No fit takes less than its fewest nodes at their cheapest, or than what its ranks ask for. */
static int64_t measure_least(const struct search *search, enum resource resource)
{
    const struct demand *demand = &search->need->demand;
    int64_t ranks = need_count_ranks(search->need), wanted[RESOURCES];
    int64_t each = resource == RESOURCE_GPUS ? demand->gpus_per_rank : demand->cores;
    int64_t cheapest = INT64_MAX;
    int threads = 1;

    for (size_t i = 0; i < search->nodes->count; i++) {
        const struct node *node = search->nodes->items[i];

        if (!node->kind)
            return 0;
        need_wanted(search->need, node, 1, wanted);
        cheapest = MIN(cheapest, wanted[resource]);
        if (resource == RESOURCE_CORES)
            threads = MAX(threads, MIN(search->need->threads, node->kind->threads));
    }
    if (cheapest == INT64_MAX)
        return 0;
    return MAX(cheapest * count_fewest_nodes(search), howmany(MIN(ranks, INT_MAX) * each, threads));
}

static int64_t measure(const struct search *search, const struct fit *fit, enum config_limit which)
{
    enum resource resource = which == CONFIG_CORES ? RESOURCE_CORES : RESOURCE_GPUS;

    if (which == CONFIG_JOBS)
        return 1;
    return fit ? measure_fit(search->need, fit, resource) : measure_least(search, resource);
}

static int check(const struct search *search, const struct fit *fit, bool alone,
                 struct error *error)
{
    for (int kind = 0; kind < PARTY_KINDS; kind++) {
        const struct party *party = search->parties[kind];

        for (int i = 0; i < CONFIG_LIMITS; i++) {
            int limit = limit_of(party, i);
            long long size = limit ? measure(search, fit, i) : 0;

            if (size > limit)
                return error_set(error, "it needs %lld %ss, but %s '%s' has %s=%d", size, nouns[i],
                                 party_kind_names[kind], party->name, keys[i], limit);
            if (size && !alone && party->held[i] + size > limit)
                return error_set(error, "%s '%s' has %s=%d, and %lld in use",
                                 party_kind_names[kind], party->name, keys[i], limit,
                                 (long long)party->held[i]);
        }
    }
    return 0;
}

int quota_check_alone(const struct search *search, struct error *error)
{
    return check(search, NULL, true, error);
}

int quota_check(const struct search *search, struct error *error)
{
    return check(search, NULL, false, error);
}

/* Leaves out the nodes that would cost more than their part of what is left. */
static bool is_affordable(const struct search *search, struct node *node, int node_count)
{
    struct fit one = {&(struct fit_node){node, 1}, 1};

    for (int kind = 0; node->kind && kind < PARTY_KINDS; kind++)
        for (int i = CONFIG_CORES; i < CONFIG_LIMITS; i++) {
            int limit = limit_of(search->parties[kind], i);

            if (limit &&
                search->parties[kind]->held[i] + node_count * measure(search, &one, i) > limit)
                return false;
        }
    return true;
}

int quota_trim(const struct search *search, struct fit *fit, struct error *error)
{
    if (check(search, fit, false, error) == 0)
        return 0;
    struct need modest = *search->need;
    struct list nodes = {0};

    modest.demand.least_nodes = count_fewest_nodes(search);
    if (modest.demand.most_nodes)
        modest.demand.most_nodes = modest.demand.least_nodes;
    for (size_t i = 0; i < search->nodes->count; i++)
        if (is_affordable(search, search->nodes->items[i], modest.demand.least_nodes))
            list_add(&nodes, search->nodes->items[i]);
    fit_release(fit);
    bool fits = fit_find(fit, &modest, &nodes, &search->view, FIT_PACKED);

    list_release(&nodes);
    return fits ? check(search, fit, false, error) : -1;
}
