#include "alloc/roster.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "alloc/allotment.h"
#include "base/memory.h"
#include "base/rankmap.h"
#include "base/wire.h"

bool roster_is_this_machine(const char *name, const char *hostname)
{
    return strcasecmp(name, hostname) == 0 || strcasecmp(name, "localhost") == 0 ||
           strcmp(name, "127.0.0.1") == 0 || strcmp(name, "::1") == 0;
}

static int choose_hosts(struct roster *roster, struct request *request, const char *hostname,
                        struct error *error)
{
    roster->hosts = request->hosts;
    if (roster->site != SITE_NONE) {
        struct hosts *allocated = roster->own_hosts = site_hosts(roster->site, error);

        if (allocated && request->hosts) {
            roster->own_hosts = site_select(roster->site, allocated, request->hosts, error);
            hosts_destroy(allocated);
        }
        roster->hosts = roster->own_hosts;
        roster->owner = xasprintf("the %s allocation", site_name(roster->site));
        return roster->hosts ? 0 : -1;
    }
    roster->owner = xstrdup(request->pool_id ? "what the pool has granted"
                            : request->hosts ? "the host list"
                                             : "this machine alone, without --hosts,");
    if (request->hosts)
        return 0;
    if (!request->shape.ranks && !request->shape.ranks_per_node && !request->ranks_per_card &&
        !request->wish.ranks_per_place && request->convention != CONVENTION_OPENMPI)
        request->shape.ranks = 1;
    roster->hosts = roster->own_hosts = hosts_create();
    return hosts_add(roster->hosts, hostname, 0, error) == 0
               ? 0
               : hosts_add(roster->hosts, "localhost", 0, error);
}

static int exclude(struct roster *roster, const struct request *request, struct error *error)
{
    if (request->excluded.count == 0)
        return 0;
    struct hosts *rest = hosts_without(roster->hosts, &request->excluded);
    hosts_destroy(roster->own_hosts);
    roster->hosts = roster->own_hosts = rest;
    return hosts_count(rest) > 0 ? 0 : error_set(error, "--exclude leaves no host");
}

/* A launch that has asked a pool only for nodes need not use them all, if it fills them in turn. */
static struct shape shape_of(const struct request *request)
{
    struct shape shape = request->shape;

    if (request->pool_id && (shape.fill != LAYOUT_EVEN || request->wish.ranks_per_place ||
                             request->convention == CONVENTION_OPENMPI))
        shape.least_nodes = shape.most_nodes = 0;
    return shape;
}

static int count_wanted(const struct roster *roster, const struct request *request,
                        struct error *error)
{
    struct shape shape = shape_of(request);
    struct deal deal = {0};
    int count = 0;

    /* Which hosts are cards is not known yet. */
    if (request->ranks_per_card)
        shape.ranks_per_node = 0;
    if (request->wish.ranks_per_place && !layout_follows_list(&shape))
        shape.fill = LAYOUT_EVEN; /* the list's slots do not count */
    if (shape.fill == LAYOUT_LAPS &&
        (request->spare_nodes || request->ranks_per_card || shape.distribution == LAYOUT_CYCLIC ||
         shape.distribution == LAYOUT_PLANE))
        return error_set(error, "--fill=laps cannot go with -m, --spare-nodes or --ntasks-per-mic");
    if (!layout_follows_list(&shape))
        return layout_count_nodes(&shape, roster->hosts, roster->owner, error);
    if (!(deal.host_of_rank = layout_follow(&shape, roster->hosts, &deal.size, &deal.slots, error)))
        return -1;
    for (int rank = 0; rank < deal.size; rank++)
        count = MAX(count, deal.host_of_rank[rank] + 1);
    deal_release(&deal);
    return count;
}

int roster_init(struct roster *roster, struct request *request, const char *hostname,
                struct error *error)
{
    *roster = (struct roster){.site = request->pool_id ? SITE_NONE : site_detect()};
    if (choose_hosts(roster, request, hostname, error) < 0 || exclude(roster, request, error) < 0)
        return -1;
    return (roster->wanted = count_wanted(roster, request, error)) < 0 ? -1 : 0;
}

void roster_release(struct roster *roster)
{
    hosts_destroy(roster->own_hosts);
    free(roster->owner);
}

struct host roster_host(const struct roster *roster, const struct request *request, int index,
                        const json_t *summary)
{
    struct host host = hosts_at(roster->hosts, (size_t)index);

    if (summary && request->wish.ranks_per_place) {
        host.slots = MAX(wire_int(summary, "cores"), 1);
        host.capacity = host.capacity ? MIN(host.capacity, host.slots) : host.slots;
    }
    if (host.slots || !summary)
        return host;
    /* Open MPI counts slots without regard to OMP_NUM_THREADS. */
    int each = request->convention == CONVENTION_OPENMPI
                   ? request->parts->cores
                   : allotment_cores_of(request, request->parts, wire_bool(summary, "card"));
    host.slots = wire_int(summary, "cores") / MAX(1, each);
    if (request->wish.gpus_per_rank)
        host.slots = MIN(host.slots, wire_int(summary, "gpus") / request->wish.gpus_per_rank);
    host.slots = MAX(host.slots, 1);
    return host;
}

/* Turns a count for each kind of node into slots, which layouts know. */
static void count_by_kind(const struct request *request, bool is_card, struct host *host)
{
    int given = is_card ? request->ranks_per_card : request->shape.ranks_per_node;

    if (given)
        host->slots = host->capacity = host->capacity ? MIN(host->capacity, given) : given;
    else if (request->shape.most_nodes && !request->shape.ranks)
        host->slots = 1;
}

static int *deal_by_shape(const struct roster *roster, const struct request *request,
                          json_t *const *summaries, int listed, int *size, struct error *error)
{
    struct shape shape = shape_of(request);
    struct host *hosts = xcalloc((size_t)roster->wanted, sizeof *hosts);
    int *indexes = xcalloc((size_t)roster->wanted, sizeof(int));
    int *host_of_rank = NULL;
    int count = 0;

    for (int i = 0; i < listed && count < roster->wanted; i++) {
        if (!summaries[i])
            continue;
        hosts[count] = roster_host(roster, request, i, summaries[i]);
        if (request->ranks_per_card)
            count_by_kind(request, wire_bool(summaries[i], "card"), &hosts[count]);
        indexes[count++] = i;
    }
    if (request->ranks_per_card)
        shape.ranks_per_node = shape.most_nodes = 0;
    if (count == 0 || count < shape.least_nodes)
        error_set(error, "only %d nodes are left", count);
    else
        host_of_rank = layout_deal(&shape, hosts, (size_t)count, roster->owner, size, error);
    for (int rank = 0; host_of_rank && rank < *size; rank++)
        host_of_rank[rank] = indexes[host_of_rank[rank]];
    free(indexes);
    free(hosts);
    return host_of_rank;
}

int roster_deal(const struct roster *roster, struct request *request, json_t *const *summaries,
                int count, struct deal *deal, struct error *error)
{
    *deal = (struct deal){0};
    deal->host_of_rank =
        layout_follows_list(&request->shape)
            ? layout_follow(&request->shape, roster->hosts, &deal->size, &deal->slots, error)
            : deal_by_shape(roster, request, summaries, count, &deal->size, error);
    if (!deal->host_of_rank)
        return -1;
    if (request->stdin_rank >= deal->size)
        return error_set(error, "--stdin names rank %d, but the job has %d", request->stdin_rank,
                         deal->size);
    if (request->stdout_rank >= deal->size)
        return error_set(error, "--stdout names rank %d, but the job has %d", request->stdout_rank,
                         deal->size);
    int unpinned = 0;
    while (deal->slots && unpinned < deal->size && !deal->slots[unpinned])
        unpinned++;
    if (unpinned == deal->size) {
        free(deal->slots);
        deal->slots = NULL;
    }
    if (request->part_count == 1)
        request->parts[0].ranks = deal->size;
    return 0;
}

void deal_release(struct deal *deal)
{
    free(deal->host_of_rank);
    free(deal->slots);
}
