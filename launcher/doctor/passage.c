#include "launcher/doctor/passage.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alloc/roster.h"
#include "base/channel.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/doctor/remedy.h"
#include "launcher/pool/link.h"

struct passage {
    const struct venue *venue;
    struct pool_link *link;
    struct channel *channel;
    struct roll_owner owner;
};

static json_t *add_target(struct venue *venue, const char *name)
{
    json_t *target =
        json_pack("{si ss}", "node", (int)json_array_size(venue->targets), "name", name);

    json_array_append_new(venue->targets, target);
    return target;
}

/* `node` is NULL for a host that is not in the pool. */
static void excuse(json_t *target, const json_t *node)
{
    const char *state = wire_name(node, "state");
    json_t *dossier = json_object();

    json_object_set_new(target, "dossier", dossier);
    if (!node)
        finding_fix(finding_add(dossier, FINDING_PROBLEM, "reach",
                                "it is not a node of the pool, or not of this partition"),
                    "name its partition with -p, run 'muster nodes add " FINDING_HOST
                    "', or examine it with " REMEDY_WITHOUT_POOL);
    else if (strcmp(state, "down") == 0)
        finding_fix(finding_add(dossier, FINDING_PROBLEM, "reach", "the pool has it as down"),
                    "'muster nodes' says why, and " REMEDY_WITHOUT_POOL " examines it");
    else
        finding_fix(finding_add(dossier, FINDING_WARNING, "reach", "not examined, since %s",
                                strncmp(state, "drain", 5) == 0
                                    ? "it is drained"
                                    : "its cores are in use or reserved"),
                    "examine it with " REMEDY_WITHOUT_POOL);
}

static bool has_room(const json_t *node, const struct request *request)
{
    const char *state = wire_name(node, "state");

    return strcmp(state, "idle") == 0 || strcmp(state, "mixed") == 0 ||
           (request->reservation && strcmp(state, "full") == 0);
}

static void list_targets(struct venue *venue, const struct request *request, const json_t *nodes)
{
    const json_t *grant = venue->hold ? hold_grant(venue->hold) : NULL;
    json_t *granted = json_object();
    json_t *listed = json_object();
    size_t index;
    json_t *each;

    json_array_foreach (grant, index, each)
        json_object_set(granted, wire_name(each, "node"), each);
    json_array_foreach (nodes ? nodes : grant, index, each) {
        const char *name = wire_name(each, nodes ? "name" : "node");
        json_t *target = add_target(venue, name);
        int place = request->hosts ? hosts_find(request->hosts, name) : -1;

        if (!json_object_get(granted, name))
            excuse(target, each);
        if (place >= 0)
            json_object_set(listed, hosts_at(request->hosts, (size_t)place).name, each);
    }
    for (size_t i = 0; request->hosts && i < hosts_count(request->hosts); i++)
        if (!json_object_get(listed, hosts_at(request->hosts, i).name))
            excuse(add_target(venue, hosts_at(request->hosts, i).name), NULL);
    json_decref(listed);
    json_decref(granted);
}

static int hold_free_nodes(struct venue *venue, const struct request *request, struct error *error)
{
    json_t *survey = venue_survey_pool(request, error);
    const json_t *nodes = json_object_get(survey, "nodes");
    struct demand demand = {.least_nodes = 1, .ranks_per_node = 1};
    int result = survey ? 0 : -1;

    for (size_t i = 0; i < json_array_size(nodes); i++)
        if (has_room(json_array_get(nodes, i), request))
            strv_add(&demand.hosts, wire_name(json_array_get(nodes, i), "name"));
    demand.most_nodes = (int)demand.hosts.count;
    if (demand.most_nodes > 0 && !(venue->hold = hold_take(request, &demand, error)))
        result = -1;
    if (result == 0)
        list_targets(venue, request, nodes);
    demand_release(&demand);
    json_decref(survey);
    return result;
}

static int hold_step(struct venue *venue, const struct request *request, struct error *error)
{
    struct demand demand = {0};

    for (size_t i = 0; request->hosts && i < hosts_count(request->hosts); i++)
        strv_add(&demand.hosts, hosts_at(request->hosts, i).name);
    venue->hold = hold_take(request, &demand, error);
    demand_release(&demand);
    if (venue->hold)
        list_targets(venue, request, NULL);
    return venue->hold ? 0 : -1;
}

struct passage *passage_open(struct venue *venue, struct request *request, struct error *error)
{
    const char *job = getenv(POOL_JOB_VARIABLE);
    struct passage *passage = xmalloc(sizeof *passage);

    *passage = (struct passage){venue};
    *venue = (struct venue){json_array(), json_object()};
    request->immediate = true;
    if ((job && *job ? hold_step : hold_free_nodes)(venue, request, error) == 0 &&
        (passage->link = pool_link_open(error)))
        return passage;
    error_set(error, "%s; with " POOL_VARIABLE "=none, the hosts are examined without the pool",
              error->text);
    passage_destroy(passage);
    return NULL;
}

static void on_reply(void *context, struct frame *frame)
{
    const struct passage *passage = context;
    json_t *target = json_array_get(passage->venue->targets, (size_t)frame_to(frame));
    const json_t *door = json_array_get(json_object_get(frame_body(frame), "doors"), 0);
    char hostname[HOST_NAME_MAX + 1] = "";

    if (!target || frame_type(frame) != POOL_REPLY)
        return;
    json_t *address = roll_read_announcement(wire_name(door, "line"));
    json_t *present = json_pack("[O]", target);
    char *why = wire_text(door ? door : frame_body(frame),
                          json_object_get(door, "line") ? "line" : "error");

    json_object_update_missing(target, address);
    /* A launch needs no lookup to start on its own machine. */
    if (gethostname(hostname, sizeof hostname - 1) == 0 &&
        roster_is_this_machine(wire_name(target, "address"), hostname))
        json_object_set_new(target, "address", json_string("127.0.0.1"));
    if (address)
        passage->owner.present(passage->owner.context, present);
    else
        passage->owner.absent(passage->owner.context, target, why);
    free(why);
    json_decref(present);
    json_decref(address);
}

/* Nodes that it has not answered for run into the time limit. */
static void on_closed(void *context, const char *why)
{
}

void passage_start(struct passage *passage, struct ev_loop *loop, const json_t *targets,
                   struct roll_owner owner)
{
    int fd = pool_link_hand_over(passage->link);

    passage->owner = owner;
    passage->channel =
        channel_create(loop, fd, fd, (struct channel_owner){on_reply, on_closed, passage});
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);
        struct frame *frame =
            frame_create(POOL_OPEN, wire_int(target, "node"), 0,
                         json_pack("{ss s[s] ss}", "id", hold_id(passage->venue->hold), "nodes",
                                   wire_name(target, "name"), "command", "doctor"),
                         NULL, 0);

        channel_send(passage->channel, frame);
        frame_unref(frame);
    }
}

void passage_destroy(struct passage *passage)
{
    if (!passage)
        return;
    channel_destroy(passage->channel);
    pool_link_close(passage->link);
    free(passage);
}
