#include "launcher/job/lease.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "alloc/allotment.h"
#include "alloc/roster.h"
#include "base/env.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/job/ending.h"
#include "launcher/pool/bequest.h"
#include "launcher/pool/hold.h"
#include "launcher/pool/link.h"
#include "launcher/protocol.h"

struct lease {
    struct hold *hold;
    const json_t *local; /* the grant's entry for this machine, or NULL */
    json_t *doors;
    struct job *job;
    const char *reason; /* for the outcome */
};

bool lease_applies(const struct request *request)
{
    return (!getenv("MUSTER_RANK") || request->within ||
            (request->overlaps && getenv(POOL_JOB_VARIABLE))) &&
           pool_exists();
}

double lease_batch_end(void)
{
    const char *text = getenv(POOL_END_VARIABLE);

    return text ? strtod(text, NULL) : 0;
}

int lease_refuse_options(const struct request *request, struct error *error)
{
    if (request->clusters)
        return error_set(error, getenv("MUSTER_RANK")
                                    ? "--clusters: what a rank launches stays on its node"
                                    : "--clusters: this host knows no cluster");
    if (request->warning_signal && request->time_limit <= 0 && !request->convention)
        return error_set(error, "--signal comes before the time limit, so it needs --time");
    if (!request->partition && !request->reservation && !request->within)
        return 0;
    return error_set(error, "%s takes a pool, which 'muster pool start' makes",
                     request->partition ? "--partition"
                     : request->within  ? "--jobid"
                                        : "--reservation");
}

/* Such a request deals its own ranks, so the pool only gives it nodes. */
static bool deals_itself(const struct request *request)
{
    return request->overcommit || request->shape.distribution == LAYOUT_ARBITRARY;
}

static void make_demand(const struct request *request, struct demand *demand)
{
    size_t mentions = 0;
    const struct host_mention *first =
        request->hosts ? hosts_mentions(request->hosts, &mentions) : NULL;
    bool is_arbitrary = request->shape.distribution == LAYOUT_ARBITRARY;

    demand_from_request(demand, request);
    for (size_t i = 0; !getenv(POOL_JOB_VARIABLE) && i < request->part_count; i++)
        demand->cores = MAX(demand->cores, allotment_cores_of(request, &request->parts[i], false));
    if (!deals_itself(request))
        return;
    demand->ranks = demand->ranks_per_node = 0;
    for (size_t i = 0; is_arbitrary && i < hosts_count(request->hosts); i++)
        demand->ranks_per_node =
            MAX(demand->ranks_per_node, MAX(hosts_at(request->hosts, i).slots, 1));
    for (size_t i = 0; i < mentions; i++)
        demand->exclusive |= first[i].slot != NULL;
    if (!is_arbitrary && !getenv(POOL_JOB_VARIABLE) && !demand->least_nodes &&
        demand->hosts.count == 0)
        demand->least_nodes = demand->most_nodes = 1;
}

static int adopt_grant(struct request *request, const json_t *grant, struct error *error)
{
    int nodes = (int)json_array_size(grant);
    int ranks = 0;

    if (request->shape.distribution == LAYOUT_ARBITRARY)
        return 0;
    hosts_destroy(request->hosts);
    request->hosts = hosts_create();
    for (int i = 0; i < nodes; i++) {
        const json_t *entry = json_array_get(grant, (size_t)i);

        if (hosts_add(request->hosts, wire_name(entry, "node"), wire_int(entry, "ranks"), error) <
            0)
            return -1;
        ranks += wire_int(entry, "ranks");
    }
    request->shape.least_nodes = request->shape.most_nodes = nodes;
    request->spare_nodes = 0;
    if (!deals_itself(request)) {
        request->shape.ranks = request->shape.ranks ? request->shape.ranks : ranks;
        request->shape.ranks_per_node = 0;
    }
    return 0;
}

static void adopt_terms(struct request *request, const struct hold *hold)
{
    const char *id = hold_id(hold);
    char *job = xstrndup(id, strcspn(id, "."));
    char *folder = pool_folder();

    request->pool_id = xstrdup(id);
    if (hold_time_limit(hold) > 0 &&
        (request->time_limit <= 0 || hold_time_limit(hold) < request->time_limit))
        request->time_limit = hold_time_limit(hold);
    env_set(&request->env, POOL_JOB_VARIABLE, "%s", job);
    env_set(&request->env, POOL_VARIABLE, "%s", folder);
    env_set(&request->env, SITE_HOME_VARIABLE, "%s", hold_cluster(hold) ? hold_cluster(hold) : "");
    if (hold_cluster(hold))
        env_set(&request->env, SITE_CLUSTER_VARIABLE, "%s", hold_cluster(hold));
    free(folder);
    free(job);
}

static bool is_here(const json_t *entry)
{
    const char *relay = getenv(POOL_RELAY_VARIABLE);
    char hostname[HOST_NAME_MAX + 1] = "";

    gethostname(hostname, sizeof hostname - 1);
    return relay ? strcmp(relay, wire_name(entry, "relay")) == 0
                 : roster_is_this_machine(wire_name(entry, "node"), hostname);
}

/* The first agent serves this machine's part, and learns it as a node daemon's agent would. On a
 * cluster it never does, since only what a node's daemon starts is confined; nor below a rank,
 * which may have fewer CPUs. */
static int open_nodes(struct lease *lease, struct error *error)
{
    const json_t *grant = hold_grant(lease->hold);
    struct strv others = {0};

    for (size_t i = 0; i < json_array_size(grant); i++) {
        if (!lease->local && !hold_cluster(lease->hold) && !getenv("MUSTER_RANK") &&
            is_here(json_array_get(grant, i)))
            lease->local = json_array_get(grant, i);
        else
            strv_add(&others, wire_name(json_array_get(grant, i), "node"));
    }
    if (lease->local) {
        char *entry = xcheck(json_dumps(lease->local, JSON_COMPACT));

        setenv(GRANT_VARIABLE, entry, 1);
        free(entry);
    }
    lease->doors = others.count ? hold_open(lease->hold, &others, "agent", error) : json_object();
    strv_release(&others);
    return lease->doors ? 0 : -1;
}

struct lease *lease_take(struct request *request, struct error *error)
{
    struct demand demand;

    if (getenv(POOL_JOB_VARIABLE) && bequest_take(request, error) < 0)
        return NULL;
    make_demand(request, &demand);
    struct hold *hold = hold_take(request, &demand, error);
    demand_release(&demand);
    if (!hold)
        return NULL;
    struct lease *lease = xmalloc(sizeof *lease);
    *lease = (struct lease){hold};
    adopt_terms(request, hold);
    if (adopt_grant(request, hold_grant(hold), error) == 0 && open_nodes(lease, error) == 0)
        return lease;
    lease_release(lease, json_pack("{si so}", "exit_status", STATUS_ERROR, "reason",
                                   wire_from_text(error->text)));
    return NULL;
}

void lease_release(struct lease *lease, json_t *outcome)
{
    if (!lease) {
        json_decref(outcome);
        return;
    }
    if (lease->reason)
        json_object_set_new(outcome, "reason", json_string(lease->reason));
    /* A batch script's own account has what ran below it. */
    if (lease->local && getenv(POOL_RELAY_VARIABLE) && json_object_size(lease->doors) == 0)
        json_object_set_new(outcome, "nested", json_true());
    json_decref(lease->doors);
    hold_release(lease->hold, outcome);
    free(lease);
}

static void on_revoked(void *context, const char *reason)
{
    struct lease *lease = context;
    struct ending *ending = lease->job->ending;
    const char *id = hold_id(lease->hold);

    if (strcmp(reason, "timeout") == 0) {
        lease->reason = "timeout";
        ending_fail(ending, STATUS_TIME_LIMIT, "%s has reached its time limit", id);
    } else if (strcmp(reason, "cancelled") == 0) {
        lease->reason = "cancelled";
        ending_fail(ending, STATUS_SIGNAL + SIGTERM, "%s was cancelled", id);
    } else {
        ending_fail(ending, STATUS_ERROR, "the pool has ended %s: %s", id, reason);
    }
}

static void on_signalled(void *lease, int number)
{
    ending_forward(((struct lease *)lease)->job->ending, number);
}

void lease_watch(struct lease *lease, struct job *job)
{
    lease->job = job;
    hold_watch(lease->hold, job->loop, on_revoked, lease);
    hold_pass_signals(lease->hold, on_signalled);
}

void lease_unwatch(struct lease *lease)
{
    if (lease)
        hold_unwatch(lease->hold);
}

const char *lease_local_node(const struct lease *lease)
{
    return lease->local ? wire_name(lease->local, "node") : NULL;
}

json_t *lease_door(const struct lease *lease, const char *node)
{
    return json_object_get(lease->doors, node);
}
