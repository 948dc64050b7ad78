#include "launcher/dialect/mpirun/holding.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/env.h"
#include "base/hostrange.h"
#include "base/memory.h"
#include "launcher/pool/protocol.h"

bool holding_read(struct holding *holding, const struct strv *env)
{
    const char *list = env_get(env, "MUSTER_NODELIST");

    *holding = (struct holding){0};
    if (!list || !env_get(env, POOL_JOB_VARIABLE) ||
        hostrange_expand(list, &holding->nodes, &(struct error){0}) < 0)
        return false;
    size_t count = holding->nodes.count;
    holding->ranks = xcalloc(count + 1, sizeof(int));
    holding->cores = xcalloc(count + 1, sizeof(int));
    const char *slots = env_get(env, "MUSTER_SLOTS_PER_NODE");
    const char *tasks = env_get(env, "MUSTER_TASKS_PER_NODE");
    holding->has_spare_slots = slots && tasks && strcmp(slots, tasks) != 0;
    return count > 0 && hostrange_parse_counts(slots, holding->ranks, count) &&
           hostrange_parse_counts(env_get(env, "MUSTER_CORES_PER_NODE"), holding->cores, count);
}

bool holding_read_own(struct holding *holding)
{
    struct strv env = {environ};

    while (environ[env.count])
        env.count++;
    return holding_read(holding, &env);
}

void holding_release(struct holding *holding)
{
    strv_release(&holding->nodes);
    free(holding->ranks);
    free(holding->cores);
}

int holding_find(const struct holding *holding, const char *name)
{
    for (size_t i = 0; i < holding->nodes.count; i++)
        if (strcasecmp(holding->nodes.items[i], name) == 0)
            return (int)i;
    return -1;
}
