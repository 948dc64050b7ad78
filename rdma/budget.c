#include "rdma/budget.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/env.h"
#include "base/memory.h"
#include "base/size.h"

#define VARIABLE "MUSTER_REG_BYTES"

static const struct cache {
    const char *cap;
    const char *other_cap; /* another name under which the user may have set it */
} caches[] = {
    {"UCX_RCACHE_MAX_SIZE", "UCX_IB_RCACHE_MAX_SIZE"},
    {"FI_MR_CACHE_MAX_SIZE"},
};

static bool counts(const struct adapter *adapter)
{
    return adapter->kind == ADAPTER_VERBS &&
           (adapter->port_count == 0 || adapter_active_port(adapter));
}

/* Returns the name of the adapter with the smallest table, which allows least, or NULL. */
static const char *find_tightest(const struct adapters *adapters,
                                 const struct registration_job *job, struct registration *tightest)
{
    const char *name = NULL;
    struct allowance allowance;

    for (size_t i = 0; i < adapters->count; i++) {
        if (!counts(&adapters->items[i]))
            continue;
        if (!name)
            allowance = allowance_read();
        struct capacity capacity = capacity_read(adapters->items[i].name);
        struct registration limits = registration_compute(&allowance, &capacity, job);
        if (!name || limits.table_bytes < tightest->table_bytes) {
            name = adapters->items[i].name;
            *tightest = limits;
        }
    }
    return name;
}

static int refuse(const struct registration *limits, const char *adapter, int64_t reserve,
                  struct error *error)
{
    char *size = size_format(reserve);
    char *shortfall = registration_shortfall(limits, reserve);

    error_set(error, "cannot reserve %s of registered memory for each rank on %s. %s", size,
              adapter, shortfall);
    free(shortfall);
    free(size);
    return -1;
}

int budget_compute(struct budget *budget, const struct adapters *adapters,
                   const struct registration_job *job, int64_t reserve, struct error *error)
{
    struct registration limits;
    const char *adapter = find_tightest(adapters, job, &limits);

    *budget = (struct budget){0};
    if (!adapter && reserve > 0)
        return error_set(error, "cannot reserve registered memory: no RDMA adapter is active");
    if (!adapter)
        return 0;
    if (reserve > limits.rank_bytes)
        return refuse(&limits, adapter, reserve, error);
    *budget = (struct budget){true, reserve > 0 ? reserve : limits.rank_bytes,
                              limits.limited_by != REGISTRATION_MEMORY, limits.table_bytes};
    char *warning = registration_warning(&limits, adapter);
    if (warning)
        error_set(&budget->warning, "%s", warning);
    free(warning);
    return 0;
}

/* A cap that equals the enclosing job's budget is that job's, and not the user's. */
static void forget_outer_job(struct strv *env)
{
    const char *outer = env_get(env, VARIABLE);

    if (!outer)
        return;
    for (size_t i = 0; i < LENGTH(caches); i++) {
        const char *cap = env_get(env, caches[i].cap);

        if (cap && strcmp(cap, outer) == 0)
            env_remove(env, (const char *[]){caches[i].cap, NULL});
    }
    env_remove(env, (const char *[]){VARIABLE, NULL});
}

void budget_export(const struct budget *budget, struct strv *env)
{
    forget_outer_job(env);
    if (budget->applies)
        env_set(env, VARIABLE, "%" PRId64, budget->rank_bytes);
    for (size_t i = 0; budget->caps_caches && i < LENGTH(caches); i++) {
        const struct cache *cache = &caches[i];

        /* A library may read 0 as no cap. */
        if (!env_get(env, cache->cap) && !(cache->other_cap && env_get(env, cache->other_cap)))
            env_set(env, cache->cap, "%" PRId64, MAX(budget->rank_bytes, 1));
    }
}
