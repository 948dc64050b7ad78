#include "pool/schedule/need.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "pool/schedule/lease.h"

/* Ranks take `each` apiece, but together at least `least`. */
struct price {
    int64_t least[RESOURCES];
    int64_t each[RESOURCES];
    int threads; /* by which cores are divided */
};

static void read_wishes(struct need *need)
{
    struct demand *demand = &need->demand;
    struct wish wish = {0};

    if (!demand->wishes.count ||
        request_read_wishes(&demand->wishes, &wish, &(struct error){0}) < 0) {
        wish_release(&wish);
        return;
    }
    need->wish = xmalloc(sizeof wish);
    *need->wish = wish;
    if (offer_packs_threads(&wish) || wish.cpu_bind == WISH_CPU_THREADS)
        need->threads = wish.threads_per_core ? wish.threads_per_core : INT_MAX;
    if (wish.gpu_bind == WISH_GPU_PER_TASK)
        demand->gpus_per_rank = wish.gpu_bind_count;
}

static int compare_items(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* A sorted copy, with each name once. */
static struct strv copy_distinct(const struct strv *names)
{
    struct strv all = {0}, distinct = {0};

    strv_add_all(&all, names->items);
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, compare_items);
    for (size_t i = 0; i < all.count; i++)
        if (i == 0 || strcmp(all.items[i], all.items[i - 1]) != 0)
            strv_add(&distinct, all.items[i]);
    strv_release(&all);
    return distinct;
}

bool need_excludes(const struct need *need, const char *node)
{
    const struct strv *names = &need->demand.excluded;

    return names->count && bsearch(&node, names->items, names->count, sizeof node, compare_items);
}

static void follow_job(struct need *need, const struct lease *job)
{
    struct demand *demand = &need->demand;

    need->threads = job->need->threads;
    demand->exclusive = false;
    if (!demand->cores)
        demand->cores = job->need->demand.cores;
    need->mirrors = !demand->ranks && !demand->least_nodes && !demand->most_nodes &&
                    !demand->ranks_per_node && !demand->hosts.count;
    for (int i = 0; need->mirrors && i < job->count; i++)
        if (!need_excludes(need, job->shares[i].node->name))
            demand->ranks += job->shares[i].ranks;
}

static void complete_counts(struct need *need)
{
    struct demand *demand = &need->demand;
    int hosts = 0;

    for (size_t i = 0; i < demand->hosts.count; i++)
        hosts += !need_excludes(need, demand->hosts.items[i]);
    demand->cores = MAX(demand->cores, 1);
    if (hosts && !demand->least_nodes && !demand->most_nodes) {
        int filled = demand->ranks ? howmany(demand->ranks, MAX(demand->ranks_per_node, 1)) : hosts;

        demand->least_nodes = demand->most_nodes = MIN(hosts, filled);
    }
    demand->least_nodes = MAX(demand->least_nodes, 1);
    if (!demand->ranks)
        demand->ranks_per_node = MAX(demand->ranks_per_node, 1);
    if (demand->most_nodes || !demand->ranks)
        demand->most_nodes = MAX(demand->most_nodes, demand->least_nodes);
}

struct need *need_create(const struct demand *demand, const struct lease *job)
{
    struct need *need = xmalloc(sizeof *need);

    *need = (struct need){*demand, .threads = 1, .references = 1};
    need->demand.hosts = copy_distinct(&demand->hosts);
    need->demand.excluded = copy_distinct(&demand->excluded);
    need->demand.wishes = (struct strv){0};
    strv_add_all(&need->demand.wishes, demand->wishes.items);
    if (job)
        follow_job(need, job);
    read_wishes(need);
    complete_counts(need);
    return need;
}

struct need *need_share(struct need *need)
{
    need->references++;
    return need;
}

void need_drop(struct need *need)
{
    if (!need || --need->references)
        return;
    if (need->wish)
        wish_release(need->wish);
    free(need->wish);
    demand_release(&need->demand);
    free(need);
}

static int compare_texts(const struct strv *a, const struct strv *b)
{
    int order = LIST_COMPARE(a->count, b->count);

    for (size_t i = 0; !order && i < a->count; i++)
        order = strcmp(a->items[i], b->items[i]);
    return order;
}

int need_compare(const struct need *a, const struct need *b)
{
#define BY(member) LIST_COMPARE(a->demand.member, b->demand.member)
    const int orders[] = {BY(ranks),
                          BY(least_nodes),
                          BY(most_nodes),
                          BY(ranks_per_node),
                          BY(cores),
                          BY(memory),
                          BY(memory_per_core),
                          BY(gpus),
                          BY(gpus_per_rank),
                          BY(mics),
                          BY(windows),
                          BY(dedicated),
                          BY(registered_memory),
                          BY(exclusive),
                          BY(least_loaded),
                          BY(overlaps),
                          a->mirrors - b->mirrors,
                          compare_texts(&a->demand.hosts, &b->demand.hosts),
                          compare_texts(&a->demand.excluded, &b->demand.excluded),
                          compare_texts(&a->demand.wishes, &b->demand.wishes)};
#undef BY
    for (size_t i = 0; i < LENGTH(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}

int64_t need_count_ranks(const struct need *need)
{
    const struct demand *demand = &need->demand;

    return demand->ranks ? demand->ranks : (int64_t)demand->ranks_per_node * demand->least_nodes;
}

bool need_wants_devices(const struct need *need)
{
    const struct demand *demand = &need->demand;

    return demand->gpus || demand->gpus_per_rank || demand->mics || demand->exclusive;
}

static int64_t times(int64_t a, int64_t b)
{
    int64_t product;

    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

int64_t need_memory(const struct need *need, int ranks)
{
    const struct demand *demand = &need->demand;

    return demand->memory ? demand->memory
                          : times(demand->memory_per_core, (int64_t)demand->cores * ranks);
}

struct units need_units(const struct need *need, const struct kind *kind, enum resource resource)
{
    const struct wish *wish = need->wish;
    struct units typed = {0};

    if (wish && wish->core_kind && resource == RESOURCE_CORES)
        return wish->core_kind == WISH_FAST_CORES ? kind->fast : kind->slow;
    if (!wish || !*wish->gpu_type || resource != RESOURCE_GPUS)
        return kind->of[resource];
    for (int unit = -1; (unit = units_next(&kind->of[resource], unit)) >= 0;)
        if (strcasestr(kind->devices[unit - UNITS_CORES]->model, wish->gpu_type))
            units_set(&typed, unit);
    return typed;
}

static int64_t find(const struct need *need, const struct node *node, const struct stock *stock,
                    enum resource resource)
{
    if (resource < UNIT_RESOURCES && !need->wish)
        return units_count_common(&stock->units, &node->kind->of[resource]);
    if (resource < UNIT_RESOURCES) {
        struct units units = need_units(need, node->kind, resource);

        return units_count_common(&stock->units, &units);
    }
    int64_t found = MAX(stock->amounts[resource], 0), memlock = node_machine(node)->memlock;

    if (resource == RESOURCE_REGISTRATION && memlock > 0 &&
        need->demand.registered_memory > memlock)
        return MIN(found, memlock);
    return found;
}

void need_found(const struct need *need, const struct node *node, const struct stock *stock,
                int64_t found[RESOURCES])
{
    for (int i = 0; i < RESOURCES; i++)
        found[i] = find(need, node, stock, i);
}

static void set_price(const struct need *need, const struct node *node, struct price *price)
{
    const struct demand *demand = &need->demand;

    *price = (struct price){
        .least = {[RESOURCE_GPUS] = demand->gpus,
                  [RESOURCE_MICS] = demand->mics,
                  [RESOURCE_MEMORY] = demand->memory,
                  [RESOURCE_WINDOWS] =
                      demand->dedicated ? node->total.amounts[RESOURCE_WINDOWS] : 0},
        .each = {[RESOURCE_CORES] = demand->cores,
                 [RESOURCE_CAP] = demand->cores,
                 [RESOURCE_GPUS] = demand->gpus_per_rank,
                 [RESOURCE_MEMORY] = demand->memory ? 0 : need_memory(need, 1),
                 [RESOURCE_WINDOWS] = demand->windows,
                 [RESOURCE_REGISTRATION] = demand->registered_memory},
        .threads = MIN(need->threads, node->kind->threads),
    };
    if (demand->exclusive) {
        int64_t all[RESOURCES];

        need_found(need, node, &node->total, all);
        all[RESOURCE_CAP] = node->kind->cores;
        for (int i = 0; i < RESOURCES; i++)
            price->least[i] = MAX(price->least[i], all[i]);
    }
}

static int divisor(const struct price *price, enum resource resource)
{
    return resource == RESOURCE_CORES || resource == RESOURCE_CAP ? price->threads : 1;
}

void need_wanted(const struct need *need, const struct node *node, int ranks,
                 int64_t wanted[RESOURCES])
{
    struct price price;

    set_price(need, node, &price);
    for (int i = 0; i < RESOURCES; i++) {
        int64_t sum = times(price.each[i], ranks);

        wanted[i] = MAX(price.least[i], sum ? (sum - 1) / divisor(&price, i) + 1 : 0);
    }
}

static int most_ranks(const struct need *need, const struct node *node)
{
    const struct demand *demand = &need->demand;
    int most = demand->ranks ? MIN(demand->ranks, NEED_MAX_ROOM) : NEED_MAX_ROOM;

    if (need->mirrors)
        return MIN(most, node->outer->ranks);
    return demand->ranks_per_node ? MIN(most, demand->ranks_per_node) : most;
}

int need_room(const struct need *need, const struct node *node, const struct view *view)
{
    bool exclusive = need->demand.exclusive;

    if (!node->kind ||
        (view->present && !view->idle && node->free_cores < (exclusive ? node->kind->cores : 1)))
        return 0;
    int64_t room = most_ranks(need, node);
    struct stock vacancy;
    struct price price;

    node_vacancy(node, view, &vacancy);
    /* The price leaves out cores and devices of another type than was asked for. */
    if (exclusive && memcmp(&vacancy.units, &node->total.units, sizeof vacancy.units) != 0)
        return 0;
    set_price(need, node, &price);
    for (int i = 0; i < RESOURCES; i++) {
        int64_t found = price.least[i] || price.each[i] ? find(need, node, &vacancy, i) : 0;

        if (found < price.least[i])
            return 0;
        if (price.each[i])
            room = MIN(room, found * divisor(&price, i) / price.each[i]);
    }
    return need->demand.ranks || room == need->demand.ranks_per_node ? (int)room : 0;
}

void need_fill(const struct need *need, const struct node *node, int ranks, struct stock *stock)
{
    *stock = (struct stock){0};
    need_wanted(need, node, ranks, stock->amounts);
    if (need->demand.exclusive)
        stock->units = node->total.units;
}
