#include "launcher/job/spawns.h"

#include <stdlib.h>

#include "alloc/hostfile.h"
#include "base/env.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/rankmap.h"
#include "base/wire.h"
#include "launcher/job/ending.h"
#include "launcher/job/nodes.h"
#include "launcher/job/output.h"
#include "launcher/job/stage.h"
#include "launcher/job/worlds.h"

/* Ranks that have disconnected may still be on their way out, so a lack of room gets a moment. */
#define ROOM_POLL 0.02
enum {
    ROOM_POLLS = 150
};

struct spawns {
    struct job *job;
    struct queue calls;
    bool lacks_room;
    int polls;
    ev_timer retry;
};

/* The nodes that one part may use. */
struct choice {
    json_t *addresses;
    bool is_named; /* by the caller, so that all of them are called */
};

static void serve_first(void *context);

static void on_retry(struct ev_loop *loop, ev_timer *watcher, int events)
{
    serve_first(watcher->data);
}

struct spawns *spawns_create(struct job *job)
{
    struct spawns *spawns = xmalloc(sizeof *spawns);

    *spawns = (struct spawns){job};
    ev_init(&spawns->retry, on_retry);
    spawns->retry.data = spawns;
    return spawns;
}

void spawns_destroy(struct spawns *spawns)
{
    if (!spawns)
        return;
    ev_timer_stop(spawns->job->loop, &spawns->retry);
    while (spawns->calls.count > 0)
        frame_unref(queue_pop(&spawns->calls));
    queue_release(&spawns->calls);
    free(spawns);
}

bool spawns_are_pending(const struct spawns *spawns)
{
    return spawns->calls.count > 0;
}

static const json_t *first_request(const struct spawns *spawns)
{
    return json_object_get(frame_body(queue_at(&spawns->calls, 0)), "request");
}

/* Takes the reference to the answer. */
static void finish_first(struct spawns *spawns, json_t *answer)
{
    struct frame *call = queue_pop(&spawns->calls);

    spawns->polls = 0;
    job_answer(spawns->job, call, answer);
    frame_unref(call);
    if (spawns->calls.count > 0)
        serve_first(spawns);
    else
        ending_review(spawns->job->ending);
}

static void on_started(void *context, const char *name)
{
    finish_first(context, json_pack("{ss}", "world", name));
}

static int add_named(struct nodes *nodes, const json_t *wish, json_t *addresses,
                     struct error *error)
{
    struct hosts *named = hosts_create();
    char *list = wire_text(wish, "hosts");
    char *file = wire_text(wish, "hostfile");
    int result = *list   ? hosts_add_list(named, list, error)
                 : *file ? hostfile_read(named, file, &(bool){0}, error)
                         : 0;

    for (size_t i = 0; result >= 0 && i < hosts_count(named); i++)
        if ((result = nodes_find_or_add(nodes, hosts_at(named, i).name, error)) >= 0)
            json_array_append_new(addresses, json_integer(result));
    free(file);
    free(list);
    hosts_destroy(named);
    return result < 0 ? -1 : 0;
}

static int choose(struct nodes *nodes, const json_t *wish, struct choice *choice,
                  struct error *error)
{
    *choice = (struct choice){json_array()};
    if (add_named(nodes, wish, choice->addresses, error) < 0)
        return -1;
    choice->is_named = json_array_size(choice->addresses) > 0;
    for (int address = 0; !choice->is_named && address < nodes_count(nodes); address++)
        json_array_append_new(choice->addresses, json_integer(address));
    return 0;
}

/* The nodes that have to be called before so many ranks can be placed: a new reference. */
static json_t *find_uncalled(const struct nodes *nodes, const struct choice *choice, int ranks)
{
    json_t *uncalled = json_array();
    int usual_slots = 1;

    for (size_t i = 0; i < json_array_size(choice->addresses) && (ranks > 0 || choice->is_named);
         i++) {
        int address = wire_int_at(choice->addresses, i);
        const struct node_record *node = nodes_at(nodes, address);
        int slots = nodes_host(nodes, address).slots;

        usual_slots = slots ? slots : usual_slots;
        if (node->state == NODE_UNCALLED)
            json_array_append_new(uncalled, json_integer(address));
        if (node->state != NODE_DOWN && usual_slots > node->ranks)
            ranks -= usual_slots - node->ranks;
    }
    return uncalled;
}

/* Fills free slots in order, and then oversubscribes the least loaded node that allows it.
 * `added` counts, by address, what this spawn has placed. */
static int place(const struct nodes *nodes, const struct choice *choice, int *added,
                 struct error *error)
{
    int best = -1;
    double best_load = 0;

    for (size_t i = 0; i < json_array_size(choice->addresses); i++) {
        int address = wire_int_at(choice->addresses, i);
        struct host host = nodes_host(nodes, address);
        int ranks = nodes_at(nodes, address)->ranks + added[address];

        if (nodes_at(nodes, address)->state != NODE_UP ||
            ranks >= (host.capacity ? host.capacity : RANKMAP_MAX_PER_NODE))
            continue;
        double load = ranks < host.slots ? 0 : (double)ranks / host.slots;
        if (best < 0 || load < best_load) {
            best = address;
            best_load = load;
        }
        if (ranks < host.slots)
            break;
    }
    if (best < 0)
        return error_set(error, "%s has no room left on the nodes that it may use",
                         nodes_roster(nodes)->owner);
    added[best]++;
    return best;
}

/* A child has its parent's variables and directory, unless the caller says otherwise. */
static void read_part(const struct spawns *spawns, const json_t *wish, struct part *part)
{
    const json_t *request = first_request(spawns);
    char *directory = wire_text(wish, "directory");
    struct strv env = {0};

    part_from_json(part, worlds_part_of(spawns->job->worlds, wire_name(request, "world"),
                                        wire_int(request, "rank")));
    strv_release(&part->argv);
    wire_to_strv(json_object_get(wish, "argv"), &part->argv);
    wire_to_strv(json_object_get(wish, "env"), &env);
    env_merge(&part->env, &env);
    part->ranks = wire_int(wish, "ranks");
    if (*directory) {
        char *whole =
            *directory == '/' ? xstrdup(directory) : xasprintf("%s/%s", part->directory, directory);

        free(part->directory);
        part->directory = whole;
    }
    strv_release(&env);
    free(directory);
}

static void on_staged(void *context)
{
    worlds_introduce(((struct spawns *)context)->job->worlds);
    serve_first(context);
}

static void on_called(void *context)
{
    stage_start(((struct spawns *)context)->job->stage, on_staged, context);
}

/* Returns 1 when more nodes have been called first. */
static int place_all(struct spawns *spawns, const struct choice *choices, struct world_order *order,
                     int *node_of_rank, struct error *error)
{
    struct nodes *nodes = spawns->job->nodes;
    int *added = xcalloc((size_t)nodes_count(nodes), sizeof(int));
    int result = 0;

    for (size_t i = 0; result == 0 && i < order->part_count; i++) {
        json_t *uncalled = find_uncalled(nodes, &choices[i], order->size);

        if (json_array_size(uncalled) > 0) {
            nodes_call(nodes, uncalled, on_called, spawns);
            result = 1;
        }
        for (int k = 0; result == 0 && k < order->parts[i].ranks; k++)
            result = (*node_of_rank++ = place(nodes, &choices[i], added, error)) < 0 ? -1 : 0;
        json_decref(uncalled);
    }
    spawns->lacks_room = result < 0;
    free(added);
    return result;
}

static int try_first(struct spawns *spawns, struct error *error)
{
    const json_t *request = first_request(spawns);
    const json_t *wishes = json_object_get(request, "parts");
    size_t count = json_array_size(wishes);
    struct part *parts = xcalloc(count, sizeof *parts);
    struct choice *choices = xcalloc(count, sizeof *choices);
    struct world_order order = {parts,
                                count,
                                .preput = json_object_get(request, "preput"),
                                .started = on_started,
                                .context = spawns,
                                .parent = json_pack("{ss si}", "world", wire_name(request, "world"),
                                                    "rank", wire_int(request, "rank"))};
    int result = count > 0 ? 0 : error_set(error, "it names no program");

    for (size_t i = 0; result == 0 && i < count; i++) {
        read_part(spawns, json_array_get(wishes, i), &parts[i]);
        if (parts[i].argv.count == 0 || parts[i].ranks < 1 ||
            parts[i].ranks > RANKMAP_MAX_RANKS - order.size)
            result =
                error_set(error, "it needs a program, and from 1 to %d ranks", RANKMAP_MAX_RANKS);
        else
            result = choose(spawns->job->nodes, json_array_get(wishes, i), &choices[i], error);
        order.size += result == 0 ? parts[i].ranks : 0;
    }
    int *node_of_rank = xcalloc((size_t)order.size, sizeof(int));
    order.node_of_rank = node_of_rank;
    if (result == 0 && (result = place_all(spawns, choices, &order, node_of_rank, error)) == 0)
        worlds_start(spawns->job->worlds, &order);
    for (size_t i = 0; i < count; i++) {
        part_release(&parts[i]);
        json_decref(choices[i].addresses);
    }
    json_decref(order.parent);
    free(node_of_rank);
    free(choices);
    free(parts);
    return result;
}

static void serve_first(void *context)
{
    struct spawns *spawns = context;
    struct error error;

    spawns->lacks_room = false;
    if (ending_has_begun(spawns->job->ending) || try_first(spawns, &error) >= 0)
        return;
    if (spawns->lacks_room && spawns->polls++ < ROOM_POLLS) {
        ev_timer_set(&spawns->retry, ROOM_POLL, 0);
        ev_timer_start(spawns->job->loop, &spawns->retry);
        return;
    }
    output_say(spawns->job->output, "cannot spawn: %s", error.text);
    finish_first(spawns, json_pack("{ss}", "error", "refused"));
}

void spawns_receive(struct spawns *spawns, struct frame *call)
{
    queue_push(&spawns->calls, frame_ref(call));
    if (spawns->calls.count == 1)
        serve_first(spawns);
}
