#include "pool/schedule/quota.h"

#include <limits.h>
#include <sys/param.h>

static const char *const keys[] = {"MaxJobs", "MaxCores", "MaxGPUs"};
static const char *const nouns[] = {"job", "core", "GPU"};

/* 0 for none. */
static int limit_of(const struct party *party, enum config_limit which)
{
    int limit = party && party->rules ? party->rules->limits[which] : 0;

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
    return MAX(cheapest * demand->least_nodes, howmany(MIN(ranks, INT_MAX) * each, threads));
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

int quota_check(const struct search *search, const struct fit *fit, struct error *error)
{
    return check(search, fit, false, error);
}
