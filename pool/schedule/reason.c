#include "pool/schedule/reason.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/size.h"
#include "pool/schedule/tally.h"

enum {
    MOST_NAMED = 6
};

static const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

static bool in_bytes(enum resource resource)
{
    return resource == RESOURCE_MEMORY || resource == RESOURCE_REGISTRATION;
}

/* "2" or "4 GiB". The caller frees it. */
static char *say_number(enum resource resource, int64_t amount)
{
    return in_bytes(resource) ? size_format(amount) : xasprintf("%lld", (long long)amount);
}

/* "2 a100 GPUs" or "4 GiB of memory". The caller frees it. */
static char *say_amount(const struct need *need, enum resource resource, int64_t amount)
{
    static const char *const nouns[] = {
        [RESOURCE_CORES] = "core",     [RESOURCE_GPUS] = "GPU",
        [RESOURCE_MICS] = "MIC card",  [RESOURCE_MEMORY] = "of memory",
        [RESOURCE_WINDOWS] = "window", [RESOURCE_REGISTRATION] = "of registered memory",
        [RESOURCE_CAP] = "core",
    };
    const struct wish *wish = need->wish;
    const char *type = wish && resource == RESOURCE_GPUS ? wish->gpu_type : "";
    char *number = say_number(resource, amount);

    if (wish && wish->core_kind && resource == RESOURCE_CORES)
        type = wish->core_kind == WISH_FAST_CORES ? "fast" : "slow";
    char *text = xasprintf("%s %s%s%s%s", number, type, *type ? " " : "", nouns[resource],
                           in_bytes(resource) ? "" : plural(amount));
    free(number);
    return text;
}

char *reason_size(const struct need *need)
{
    const struct demand *demand = &need->demand;

    if (demand->exclusive && !demand->ranks)
        return xasprintf("%d whole node%s", demand->least_nodes, plural(demand->least_nodes));
    return say_amount(need, RESOURCE_CORES, need_count_ranks(need) * demand->cores);
}

static void measure(const struct search *search, const struct view *view, const struct node *node,
                    int ranks, int64_t wanted[RESOURCES], int64_t found[RESOURCES])
{
    struct stock vacancy;

    node_vacancy(node, view, &vacancy);
    need_found(search->need, node, &vacancy, found);
    need_wanted(search->need, node, ranks, wanted);
}

/* Fails if every node has too little of one resource for the ranks that some node must take. */
static int check_each_node(const struct search *search, const struct view *idle, const char *scope,
                           struct error *error)
{
    const struct demand *demand = &search->need->demand;
    int spread = demand->most_nodes ? demand->most_nodes : demand->ranks;
    int ranks = demand->ranks ? howmany(demand->ranks, spread) : demand->ranks_per_node;

    for (int resource = 0; resource < RESOURCES; resource++) {
        int64_t least = INT64_MAX, most = 0, wanted[RESOURCES], found[RESOURCES];

        for (size_t i = 0; i < search->nodes->count; i++) {
            measure(search, idle, search->nodes->items[i], ranks, wanted, found);
            least = MIN(least, wanted[resource]);
            most = MAX(most, found[resource]);
        }
        if (least <= most)
            continue;
        char *asked = say_amount(search->need, resource, least);
        char *present = say_number(resource, most);

        if (resource == RESOURCE_CAP)
            error_set(error, "it needs %s on one node, but partition '%s' has MaxCPUsPerNode=%s",
                      asked, idle->partition, present);
        else
            error_set(error, "it needs %s on one node, but %s has at most %s on any", asked, scope,
                      present);
        free(present);
        free(asked);
        return -1;
    }
    return 0;
}

static int report_room(const struct search *search, const struct tally *tally, const char *scope,
                       struct error *error)
{
    const struct demand *demand = &search->need->demand;
    char *size = reason_size(search->need);
    int64_t ranks = need_count_ranks(search->need);

    error_set(error, "it needs %s for %lld rank%s", size, (long long)ranks, plural(ranks));
    if (demand->most_nodes)
        error_set(error, "%s on %d node%s", error->text,
                  tally->nodes < demand->least_nodes ? demand->least_nodes : demand->most_nodes,
                  plural(demand->most_nodes));
    error_set(error, "%s, but %s has room for %lld such rank%s on %d node%s", error->text, scope,
              (long long)tally->ranks, plural(tally->ranks), tally->nodes, plural(tally->nodes));
    if (search->view.cap)
        error_set(error, "%s, with MaxCPUsPerNode=%d", error->text, search->view.cap);
    free(size);
    return -1;
}

static int check_nodes(const struct search *search, const char *scope, struct error *error)
{
    const struct demand *demand = &search->need->demand;
    const struct list *nodes = search->nodes;
    struct view idle = search->view;
    struct tally tally = {0};

    if (demand->ranks && demand->ranks < demand->least_nodes)
        return error_set(error, "%d rank%s cannot use %d nodes", demand->ranks,
                         plural(demand->ranks), demand->least_nodes);
    if ((size_t)demand->least_nodes > nodes->count)
        return error_set(error, "it needs %d node%s, but %s has %zu", demand->least_nodes,
                         plural(demand->least_nodes), scope, nodes->count);
    idle.idle = true;
    for (size_t i = 0; i < nodes->count; i++) {
        const struct node *node = nodes->items[i];

        tally_count(&tally, need_room(search->need, node, &idle), 1);
        if (!node->kind || tally_suffices(&tally, search->need, demand->least_nodes))
            return 0;
    }
    if (check_each_node(search, &idle, scope, error) < 0)
        return -1;
    return report_room(search, &tally, scope, error);
}

int reason_check(const struct search *search, struct error *error)
{
    const struct view *view = &search->view;
    char *scope = search->need->demand.hosts.count ? xstrdup("its list of hosts")
                  : search->job                    ? xstrdup("its allocation")
                  : view->reservation ? xasprintf("reservation '%s'", view->reservation->id)
                  : *view->partition  ? xasprintf("partition '%s'", view->partition)
                                      : xstrdup("the pool");
    char *rest =
        xasprintf(search->need->demand.excluded.count ? "what is not excluded of %s" : "%s", scope);
    int result = check_nodes(search, rest, error);

    free(rest);
    free(scope);
    return result;
}

/* One resource, on the nodes that are short of it. */
struct shortage {
    int64_t wanted;
    struct list nodes;
    struct strv holders;
};

static void add_holders(struct shortage *shortage, const struct shares *shares,
                        const struct view *view, enum resource resource)
{
    for (struct share *share = LIST_FIRST(shares); share && shortage->holders.count <= MOST_NAMED;
         share = LIST_NEXT(share, link)) {
        const struct lease *lease = share->lease;
        bool runs = lease->role == LEASE_RUNNING;
        bool meets =
            (runs && view->present) || (lease->end > view->from && lease->begin < view->until);

        if (!meets || lease == view->reservation || !share->stock.amounts[resource] ||
            (resource == RESOURCE_CAP && strcmp(lease->partition, view->partition) != 0) ||
            (view->reservation && resource == RESOURCE_CORES &&
             strcmp(lease->reservation, view->reservation->id) != 0))
            continue;
        char *name = xasprintf("%s %s",
                               !runs        ? "reservation"
                               : lease->job ? "step"
                                            : "job",
                               lease->id ? lease->id : "?");
        if (!strv_contains(&shortage->holders, name))
            strv_add(&shortage->holders, name);
        free(name);
    }
}

static void say_shortage(const struct search *search, enum resource resource,
                         const struct shortage *shortage, struct buffer *text)
{
    char *amount = say_amount(search->need, resource, shortage->wanted);
    char *nodes = cluster_name_nodes(&shortage->nodes);
    size_t count = shortage->holders.count;

    buffer_printf(text, "%s%s on %s", text->size ? "; and " : "", amount, nodes);
    if (resource == RESOURCE_CAP)
        buffer_printf(text, " within MaxCPUsPerNode=%d of partition '%s'", search->view.cap,
                      search->view.partition);
    for (size_t i = 0; i < count; i++)
        buffer_printf(text, "%s %s",
                      i == 0           ? ", held by"
                      : i + 1 == count ? " and"
                                       : ",",
                      i == MOST_NAMED ? "others" : shortage->holders.items[i]);
    free(nodes);
    free(amount);
}

static char *say_shortages(const struct search *search, const struct fit *fit)
{
    struct shortage shortages[RESOURCES] = {0};
    struct buffer text = {0};

    for (int i = 0; i < fit->count; i++) {
        struct node *node = fit->nodes[i].node;
        int64_t wanted[RESOURCES], found[RESOURCES];

        measure(search, &search->view, node, fit->nodes[i].ranks, wanted, found);
        for (int resource = 0; resource < RESOURCES; resource++) {
            struct shortage *shortage = &shortages[resource];

            if (found[resource] >= wanted[resource] ||
                (search->need->demand.exclusive && resource != RESOURCE_CORES))
                continue;
            shortage->wanted += wanted[resource];
            list_add(&shortage->nodes, node);
            add_holders(shortage, &node->booked, &search->view, resource);
            add_holders(shortage, &node->running, &search->view, resource);
        }
    }
    for (int resource = 0; resource < RESOURCES; resource++) {
        if (shortages[resource].wanted)
            say_shortage(search, resource, &shortages[resource], &text);
        list_release(&shortages[resource].nodes);
        strv_release(&shortages[resource].holders);
    }
    return text.data;
}

static char *say_absent(const struct search *search)
{
    struct list absent = {0};
    int down = 0;

    for (size_t i = 0; i < search->nodes->count; i++)
        if (!node_usable(search->nodes->items[i])) {
            list_add(&absent, search->nodes->items[i]);
            down += !node_machine(search->nodes->items[i])->up;
        }
    char *names = cluster_name_nodes(&absent);
    char *text = xasprintf("node%s %s, which %s %s", plural((int64_t)absent.count), names,
                           absent.count == 1 ? "is" : "are",
                           !down                          ? "drained"
                           : (size_t)down == absent.count ? "down"
                                                          : "down or drained");
    free(names);
    list_release(&absent);
    return text;
}

char *reason_lacking(const struct search *search, bool *is_absent)
{
    struct fit fit;
    bool fits = fit_find(&fit, search->need, search->nodes, &search->view, FIT_PACKED);

    fit_release(&fit);
    if (fits)
        return NULL;
    *is_absent = !search_idle(search, &fit, FIT_SOONEST);
    char *text = *is_absent ? say_absent(search) : say_shortages(search, &fit);

    fit_release(&fit);
    return text ? text : reason_size(search->need);
}
