#include "launcher/agent/hookup.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/size.h"
#include "rdma/budget.h"
#include "rdma/claims.h"
#include "rdma/endpoints.h"
#include "rdma/steering.h"
#include "rdma/table.h"

struct hookup {
    const struct node *node;
    const struct world *world;
    struct budget budget;
    struct windows *windows; /* this and the rest are NULL without --network */
    struct endpoints *endpoints;
    char *table_path;
};

/* A job's part of the node is what it claims of all hardware threads, whoever may use the rest. */
static struct registration_job size_up(const struct node *node, const struct world *world,
                                       const struct allotment *allotment)
{
    hwloc_bitmap_t claimed = xcheck(hwloc_bitmap_alloc());
    int all = hwloc_bitmap_weight(hwloc_topology_get_complete_cpuset(node->hardware->topology));

    for (int i = 0; i < world->local_count; i++)
        hwloc_bitmap_or(claimed, claimed, placement_seat(allotment->placement, i)->claim);
    int held = MIN(hwloc_bitmap_weight(claimed), all);
    hwloc_bitmap_free(claimed);
    return (struct registration_job){world->local_count, held, all, allotment->memory};
}

static enum windows_outcome choose(struct hookup *hookup, const struct allotment *allotment,
                                   const json_t *others, const json_t *own, struct error *why)
{
    const struct node *node = hookup->node;
    const struct world *world = hookup->world;
    struct windows_rank *ranks = xcalloc((size_t)world->local_count, sizeof *ranks);

    for (int i = 0; i < world->local_count; i++) {
        const struct device *nearest = placement_device(allotment->placement, i, DEVICE_ADAPTER, 0);

        ranks[i] = (struct windows_rank){world->local_ranks[i], nearest ? nearest->name : NULL};
    }
    enum windows_outcome outcome =
        windows_choose(&(struct windows_setting){node->network, node->adapters, ranks,
                                                 world->local_count, node->request->job_key, others,
                                                 own, json_object_get(node->grant, "windows")},
                       &hookup->windows, why);
    free(ranks);
    for (int i = 0; hookup->windows && world->hosts.count > 1 && i < hookup->windows->per_rank;
         i++) {
        if (hookup->windows->items[i].adapter->loopback) {
            error_set(
                why,
                "--network leaves only the loopback interface, which other nodes cannot reach");
            return WINDOWS_IMPOSSIBLE;
        }
    }
    return outcome;
}

int64_t hookup_promised(const struct hookup *hookup)
{
    return hookup->budget.rank_bytes * hookup->world->local_count;
}

/* Budgets go with cores, so they overrun the table only where launches share cores. */
static int check_table(struct hookup *hookup, int64_t promised, struct error *why)
{
    struct budget *budget = &hookup->budget;
    bool reserves = hookup->node->request->registered_memory > 0;

    if (!budget->applies || promised <= budget->table_bytes - hookup_promised(hookup))
        return 0;
    char *held = size_format(promised);
    char *table = size_format(budget->table_bytes);
    error_set(reserves ? why : &budget->warning,
              "%s: launches on the same cores have been promised %s of the adapter's %s",
              reserves ? "cannot reserve registered memory"
                       : "ranks may be able to register less than MUSTER_REG_BYTES",
              held, table);
    free(table);
    free(held);
    return reserves ? -1 : 0;
}

enum windows_outcome hookup_create(const struct node *node, const struct world *world,
                                   const struct allotment *allotment, const json_t *others,
                                   const json_t *own, int64_t promised, struct hookup **hookup,
                                   struct error *why)
{
    struct registration_job job = size_up(node, world, allotment);

    enum windows_outcome outcome = WINDOWS_TAKEN;

    *hookup = xmalloc(sizeof **hookup);
    **hookup = (struct hookup){node, world};
    if (budget_compute(&(*hookup)->budget, node->adapters, &job, node->request->registered_memory,
                       why) < 0 ||
        check_table(*hookup, promised, why) < 0)
        outcome = WINDOWS_IMPOSSIBLE;
    else if (node->network)
        outcome = choose(*hookup, allotment, others, own, why);
    if (outcome != WINDOWS_TAKEN) {
        hookup_destroy(*hookup);
        *hookup = NULL;
    }
    return outcome;
}

void hookup_destroy(struct hookup *hookup)
{
    if (!hookup)
        return;
    endpoints_destroy(hookup->endpoints);
    windows_destroy(hookup->windows);
    free(hookup->table_path);
    free(hookup);
}

json_t *hookup_claims(const struct hookup *hookup)
{
    return hookup->windows ? hookup->windows->claims : NULL;
}

int hookup_load(struct hookup *hookup, struct error *error)
{
    if (*hookup->budget.warning.text)
        node_warn(hookup->node, "%s", hookup->budget.warning.text);
    if (hookup->windows &&
        !(hookup->endpoints = endpoints_load(hookup->windows, hookup->budget.rank_bytes, error)))
        return -1;
    claims_set_state(hookup_claims(hookup), CLAIMS_READY);
    return 0;
}

json_t *hookup_rows(const struct hookup *hookup)
{
    return hookup->endpoints ? endpoints_rows(hookup->endpoints, hookup->node->name) : NULL;
}

int hookup_publish(struct hookup *hookup, const json_t *rows, struct error *error)
{
    const struct node *node = hookup->node;
    struct buffer document = {0};

    if (!hookup->endpoints)
        return 0;
    hookup->table_path =
        xasprintf("%s/network-%s.json", scratch_path(node->scratch), hookup->world->name);
    int result = table_join(node->network, node->request->job_key, hookup->world->size, rows,
                            &document, error);
    if (result == 0)
        result = file_replace(hookup->table_path, document.data, document.size, error);
    buffer_release(&document);
    const struct strv *shares = endpoints_cgroup_lines(hookup->endpoints);
    for (size_t i = 0; i < shares->count; i++)
        meter_grant_rdma(node->meter, shares->items[i]);
    claims_set_state(hookup_claims(hookup), CLAIMS_RUNNING);
    return result;
}

const char *hookup_table_path(const struct hookup *hookup)
{
    return hookup->table_path;
}

const int *hookup_sockets(const struct hookup *hookup, int local_rank, int *count)
{
    *count = 0;
    return hookup->endpoints ? endpoints_sockets(hookup->endpoints, local_rank, count) : NULL;
}

void hookup_export(const struct hookup *hookup, int local_rank, int first_fd, struct strv *env)
{
    budget_export(&hookup->budget, env);
    if (hookup->endpoints) {
        endpoints_export(hookup->endpoints, hookup->table_path, first_fd, env);
        steering_export(hookup->windows, local_rank, hookup->node->fabric, env);
    }
}

void hookup_hand_over(struct hookup *hookup, int local_rank)
{
    if (hookup->endpoints)
        endpoints_hand_over(hookup->endpoints, local_rank);
}
