#include "launcher/farm/venue.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "alloc/allotment.h"
#include "alloc/roster.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/farm/protocol.h"
#include "launcher/job/lease.h"
#include "launcher/pool/link.h"
#include "launcher/process.h"
#include "launcher/tree/remote.h"
#include "launcher/tree/roll.h"

static json_t *add_target(struct venue *venue, struct host host)
{
    json_t *target =
        json_pack("{si ss ss* si si}", "node", (int)json_array_size(venue->targets), "name",
                  host.name, "user", host.user, "slots", host.slots, "capacity", host.capacity);

    json_array_append_new(venue->targets, target);
    return target;
}

static int open_hosts(struct venue *venue, struct request *request, struct error *error)
{
    char hostname[HOST_NAME_MAX + 1] = "";
    struct roster roster;
    bool has_local = false;

    gethostname(hostname, sizeof hostname - 1);
    request->shape = (struct shape){0}; /* -n is for each line, and chooses no hosts */
    if (roster_init(&roster, request, hostname, error) < 0) {
        roster_release(&roster);
        return -1;
    }
    enum site_kind site = roll_choose_site(roster.site, &request->rsh);
    size_t count = hosts_count(roster.hosts);
    for (size_t i = 0; i < count; i++) {
        struct host host = hosts_at(roster.hosts, i);
        bool here = !has_local && roll_stays_here(site, count, host, hostname);

        json_object_set_new(add_target(venue, host), "here", json_boolean(here));
        has_local |= here;
    }
    json_object_set_new(venue->reach, "site", json_integer(site));
    roster_release(&roster);
    return 0;
}

static void keep_rows(void *rows, struct frame *frame)
{
    json_array_extend(rows, json_object_get(frame_body(frame), "rows"));
}

static json_t *find_partition(const json_t *status, const char *name)
{
    const json_t *partitions = json_object_get(status, "partitions");

    for (size_t i = 0; i < json_array_size(partitions); i++) {
        json_t *partition = json_array_get(partitions, i);

        if (name ? strcmp(wire_name(partition, "name"), name) == 0
                 : wire_bool(partition, "default"))
            return partition;
    }
    return NULL;
}

static bool is_open_to(const json_t *node, const struct request *request, const json_t *partition)
{
    struct strv partitions = {0};

    wire_to_strv(json_object_get(node, "partitions"), &partitions);
    bool belongs = !partition || strv_contains(&partitions, wire_name(partition, "name"));
    strv_release(&partitions);
    return belongs && (!request->hosts || hosts_find(request->hosts, wire_name(node, "name")) >= 0);
}

static bool works(const json_t *node)
{
    static const char *const working[] = {"idle", "mixed", "full"};

    for (size_t i = 0; i < LENGTH(working); i++)
        if (strcmp(wire_name(node, "state"), working[i]) == 0)
            return true;
    return false;
}

/* A seat is asked for as a rank with all of a job's cores, or with those of the largest node. */
static void size_demand(struct demand *demand, const struct request *request, const json_t *survey)
{
    const json_t *nodes = json_object_get(survey, "nodes");
    int cap = wire_int(json_object_get(survey, "partition"), "max_cpus_per_node");
    int64_t width = (int64_t)MAX(request->parts->ranks, 1) *
                    MAX(allotment_cores_of(request, request->parts, false), 1);
    int largest = 1;

    cap = cap > 0 ? cap : INT_MAX;
    for (size_t i = 0; i < json_array_size(nodes); i++)
        if (works(json_array_get(nodes, i)))
            largest = MAX(largest, MIN(wire_int(json_array_get(nodes, i), "cores"), cap));
    demand->cores = (int)MIN(width, largest);
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);

        if (works(node))
            demand->ranks +=
                MIN(wire_int(node, request->reservation ? "cores" : "free_cores"), cap) /
                demand->cores;
    }
}

json_t *venue_survey_pool(const struct request *request, struct error *error)
{
    struct demand seat = {.cores = request->parts->cores};
    struct pool_link *link = hold_choose(request, &seat, error) < 0 ? NULL : pool_link_open(error);
    json_t *nodes = json_array();
    json_t *status =
        link ? pool_link_ask(link, POOL_STATUS, json_object(), NULL, 0, NULL, NULL, error) : NULL;
    json_t *reply =
        status ? pool_link_ask(link, POOL_NODES, json_object(), NULL, 0, keep_rows, nodes, error)
               : NULL;
    json_t *partition = find_partition(status, request->partition);
    json_t *survey = reply ? json_pack("{s[] sO*}", "nodes", "partition", partition) : NULL;

    for (size_t i = 0; survey && i < json_array_size(nodes); i++)
        if (is_open_to(json_array_get(nodes, i), request, partition))
            json_array_append(json_object_get(survey, "nodes"), json_array_get(nodes, i));
    json_decref(reply);
    json_decref(status);
    json_decref(nodes);
    pool_link_close(link);
    return survey;
}

/* Cores that look free may be promised to a reservation or a waiting job, so it asks for fewer
 * until it gets them at once. It waits only for a single seat. */
static struct hold *take_free_cores(struct request *request, struct demand *demand, int most,
                                    struct error *error)
{
    bool immediate = request->immediate;
    struct hold *hold = NULL;
    json_t *survey = venue_survey_pool(request, error);

    if (!survey)
        return NULL;
    size_demand(demand, request, survey);
    json_decref(survey);
    demand->ranks = MAX(most ? MIN(demand->ranks, most) : demand->ranks, 1);
    request->immediate = true;
    while (demand->ranks > 1 && !(hold = hold_take(request, demand, error)))
        demand->ranks = demand->ranks * 2 / 3;
    request->immediate = immediate;
    return hold ? hold : hold_take(request, demand, error);
}

static int open_grant(struct venue *venue, const struct request *request, struct error *error)
{
    const json_t *grant = hold_grant(venue->hold);
    int cores_of_a_rank = MAX(allotment_cores_of(request, request->parts, false), 1);
    struct strv names = {0};

    for (size_t i = 0; i < json_array_size(grant); i++)
        strv_add(&names, wire_name(json_array_get(grant, i), "node"));
    json_t *doors = hold_open(venue->hold, &names, FARM_WORKER_COMMAND, error);
    for (size_t i = 0; doors && i < names.count; i++) {
        int cores = wire_int(json_array_get(grant, i), "cores");
        struct host host = {names.items[i], NULL, MAX(cores / cores_of_a_rank, 1), cores};

        json_object_update_missing(add_target(venue, host), json_object_get(doors, host.name));
    }
    int result = doors ? 0 : -1;
    json_decref(doors);
    strv_release(&names);
    return result;
}

static int open_pool(struct venue *venue, struct request *request, int most, struct error *error)
{
    const char *job = getenv(POOL_JOB_VARIABLE);
    struct demand demand = {0};

    for (size_t i = 0; request->hosts && i < hosts_count(request->hosts); i++)
        strv_add(&demand.hosts, hosts_at(request->hosts, i).name);
    venue->hold = job && *job ? hold_take(request, &demand, error)
                              : take_free_cores(request, &demand, most, error);
    demand_release(&demand);
    return venue->hold ? open_grant(venue, request, error) : -1;
}

int venue_open(struct venue *venue, struct request *request, int most, struct error *error)
{
    char *program = process_own_path();

    *venue = (struct venue){
        json_array(), json_pack("{so s[s] so sf}", "agent", wire_from_text(program), "command",
                                FARM_WORKER_COMMAND, "rsh", remote_shell(&request->rsh), "timeout",
                                request->node_timeout)};
    free(program);
    if (lease_applies(request))
        return open_pool(venue, request, most, error);
    if (request->partition || request->reservation)
        return error_set(error, "--partition and --reservation need a pool, and none is running");
    return lease_refuse_options(request, error) < 0 ? -1 : open_hosts(venue, request, error);
}

void venue_close(struct venue *venue, json_t *outcome)
{
    hold_release(venue->hold, outcome);
    json_decref(venue->targets);
    json_decref(venue->reach);
}
