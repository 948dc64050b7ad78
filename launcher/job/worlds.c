#include "launcher/job/worlds.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/queue.h"
#include "base/rankmap.h"
#include "base/wire.h"
#include "launcher/job/admission.h"
#include "launcher/job/describe.h"
#include "launcher/job/ending.h"
#include "launcher/job/input.h"
#include "launcher/job/lateness.h"
#include "launcher/job/linkage.h"
#include "launcher/job/mpir.h"
#include "launcher/job/nodes.h"
#include "launcher/job/output.h"
#include "launcher/job/vigil.h"
#include "launcher/protocol.h"

/* A world's state on one node. */
enum progress {
    ABSENT,
    STARTING,
    RUNNING,
    FINISHED
};

struct world_record {
    struct job *job;
    json_t *description;
    const char *name;
    struct rankmap *map;
    int addresses;     /* how many the job had when it started */
    enum progress *on; /* by address */
    int *ranks_on;
    int starting; /* nodes */
    int unfinished;
    bool has_contact;
    int skipped; /* a rank that has ended without contact, or -1 */
    struct lateness *lateness;
    struct admission *admission; /* NULL for a world that needs none */
    void (*started)(void *context, const char *name);
    void *context;
};

struct worlds {
    struct job *job;
    struct queue records;
    int tasks;
    int unfinished;
    json_t *refusals; /* the addresses that could not start, by cause */
    bool reported;
};

struct worlds *worlds_create(struct job *job)
{
    struct worlds *worlds = xmalloc(sizeof *worlds);

    *worlds = (struct worlds){job, .refusals = json_object()};
    return worlds;
}

void worlds_destroy(struct worlds *worlds)
{
    if (!worlds)
        return;
    for (struct world_record *world; (world = queue_pop(&worlds->records));) {
        admission_destroy(world->admission);
        lateness_destroy(world->lateness);
        json_decref(world->description);
        rankmap_destroy(world->map);
        free(world->on);
        free(world->ranks_on);
        free(world);
    }
    queue_release(&worlds->records);
    json_decref(worlds->refusals);
    free(worlds);
}

static struct world_record *find_world(const struct worlds *worlds, const char *name)
{
    for (size_t i = worlds->records.count; i-- > 0;) {
        struct world_record *world = queue_at(&worlds->records, i);

        if (strcmp(world->name, name) == 0)
            return world;
    }
    return NULL;
}

static int address_of(const struct world_record *world, int rank)
{
    return wire_int_at(json_object_get(world->description, "nodes"),
                       (size_t)rankmap_node_of(world->map, rank));
}

static void send_start(const struct worlds *worlds, const struct world_record *world)
{
    job_send(worlds->job, MESSAGE_START, TO_ALL,
             json_pack("{so sO}", "request", request_to_json(worlds->job->request), "world",
                       world->description),
             NULL, 0);
}

void worlds_introduce(const struct worlds *worlds)
{
    for (size_t i = 0; i < worlds->records.count; i++)
        send_start(worlds, queue_at(&worlds->records, i));
}

/* Numbers the nodes in the order of their first ranks, and returns their addresses. */
static json_t *map_ranks(struct worlds *worlds, struct world_record *world,
                         const struct world_order *order)
{
    json_t *addresses = json_array();
    int *positions;
    size_t count;
    int *used =
        rankmap_renumber(order->node_of_rank, order->size, world->addresses, &positions, &count);

    world->map = rankmap_create(positions, order->size);
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(addresses, json_integer(used[i]));
        world->on[used[i]] = STARTING;
        rankmap_ranks_on(world->map, (int)i, &world->ranks_on[used[i]]);
        nodes_at(worlds->job->nodes, used[i])->ranks += world->ranks_on[used[i]];
    }
    world->starting = world->unfinished = (int)count;
    free(used);
    return addresses;
}

static void on_admitted(void *context)
{
    const struct world_record *world = context;
    struct job *job = world->job;
    int reader = job->request->stdin_rank;

    if (strcmp(wire_name(world->description, "stdin"), "forward") == 0)
        job->input = input_create(
            job, reader == STDIN_ALL ? json_incref(json_object_get(world->description, "nodes"))
                                     : json_pack("[i]", address_of(world, reader)));
    if (!json_object_get(world->description, "parent")) {
        ending_start_clock(job->ending);
        vigil_start_watchdog(job->vigil);
    }
}

void worlds_start(struct worlds *worlds, const struct world_order *order)
{
    struct job *job = worlds->job;
    struct world_record *world = xmalloc(sizeof *world);
    size_t addresses = (size_t)nodes_count(job->nodes);

    *world = (struct world_record){job,
                                   .addresses = (int)addresses,
                                   .on = xcalloc(addresses, sizeof *world->on),
                                   .ranks_on = xcalloc(addresses, sizeof(int)),
                                   .skipped = -1,
                                   .started = order->started,
                                   .context = order->context};
    json_t *nodes = map_ranks(worlds, world, order);
    world->description = describe_world(job, order, world->map, nodes,
                                        (int)worlds->records.count + 1, worlds->tasks);
    if (worlds->records.count == 0 && mpir_expect(order->size))
        json_object_set_new(world->description, "held", json_true());
    world->name = wire_name(world->description, "name");
    world->lateness = lateness_create(job, world->name, nodes);
    queue_push(&worlds->records, world);
    worlds->tasks += order->size;
    worlds->unfinished++;
    send_start(worlds, world);
    if (wire_bool(world->description, "gated"))
        world->admission =
            admission_create(job, world->description, world->lateness, on_admitted, world);
    else
        on_admitted(world);
}

static void advance(struct worlds *worlds, struct world_record *world, int address,
                    enum progress progress)
{
    if (address < 0 || address >= world->addresses || world->on[address] == ABSENT ||
        world->on[address] >= progress)
        return;
    if (world->on[address] == STARTING) {
        lateness_started(world->lateness, address);
        if (--world->starting == 0 && world->started && !ending_has_begun(worlds->job->ending))
            world->started(world->context, world->name);
    }
    world->on[address] = progress;
    if (progress != FINISHED)
        return;
    nodes_at(worlds->job->nodes, address)->ranks -= world->ranks_on[address];
    if (--world->unfinished == 0) {
        worlds->unfinished--;
        lateness_stop(world->lateness);
        ending_review(worlds->job->ending);
    }
}

/* "rank 3 on n2". The caller frees the result. */
static char *name_rank(const struct worlds *worlds, const struct world_record *world, int rank)
{
    return xasprintf("%srank %d on %s",
                     json_object_get(world->description, "parent") ? "spawned " : "", rank,
                     nodes_host(worlds->job->nodes, address_of(world, rank)).name);
}

static void check_skipped(const struct worlds *worlds, const struct world_record *world)
{
    if (!world->has_contact || world->skipped < 0 || ending_has_begun(worlds->job->ending))
        return;
    char *rank = name_rank(worlds, world, world->skipped);
    ending_fail(
        worlds->job->ending, 1,
        "%s ended without calling MPI_Init, so the ranks that have called it would wait for ever",
        rank);
    free(rank);
}

static void take_refusal(struct worlds *worlds, int address, const json_t *body)
{
    const char *cause = wire_name(body, "cause");

    if (json_object_size(worlds->refusals) == 0 && ending_has_begun(worlds->job->ending))
        return;
    if (!json_object_get(worlds->refusals, cause))
        json_object_set_new(worlds->refusals, cause, json_array());
    json_array_append_new(json_object_get(worlds->refusals, cause), json_integer(address));
    ending_stop(worlds->job->ending, wire_int(body, "status"));
}

static void take_failure(struct worlds *worlds, const struct world_record *world, int rank,
                         const json_t *body)
{
    char *who = name_rank(worlds, world, rank);
    char *cause = wire_text(body, "cause");
    char *message = xasprintf("%s %s", who, cause);

    if (ending_rank_failed(worlds->job->ending, wire_int(body, "status"),
                           wire_bool(body, "running"), world->has_contact, message) &&
        worlds->job->request->keep_going)
        job_send(worlds->job, MESSAGE_GONE, TO_ALL,
                 json_pack("{ss si}", "world", world->name, "rank", rank), NULL, 0);
    free(message);
    free(cause);
    free(who);
}

/* Debuggers know only the first world. */
static void list_for_debuggers(const struct worlds *worlds, const struct world_record *world,
                               int address, const json_t *body)
{
    const json_t *pids = json_object_get(body, "pids");
    const json_t *nodes = json_object_get(world->description, "nodes");
    size_t position = (size_t)address;
    int count = 0;

    if (world != queue_at(&worlds->records, 0))
        return;
    if (wire_int_at(nodes, position) != address)
        for (position = 0;
             position < json_array_size(nodes) && wire_int_at(nodes, position) != address;)
            position++;
    if (position >= json_array_size(nodes))
        return;
    const int *ranks = rankmap_ranks_on(world->map, (int)position, &count);
    for (size_t i = 0; i < (size_t)count && i < json_array_size(pids); i++) {
        char *program = wire_to_text(json_array_get(json_object_get(body, "paths"), i));

        if (mpir_add(ranks[i], nodes_host(worlds->job->nodes, address).name, program,
                     wire_int_at(pids, i)) &&
            wire_bool(world->description, "held"))
            ending_forward(worlds->job->ending, SIGCONT);
        free(program);
    }
}

void worlds_receive(struct worlds *worlds, struct frame *frame)
{
    const json_t *body = frame_body(frame);
    struct world_record *world = find_world(worlds, wire_name(body, "world"));
    int rank = wire_int(body, "rank");

    if (!world || rank < 0 || rank >= rankmap_size(world->map))
        return;
    switch (frame_type(frame)) {
    case MESSAGE_ADMITTED:
    case MESSAGE_BUSY:
        if (world->admission)
            admission_receive(world->admission, frame);
        break;
    case MESSAGE_CONTACT:
        world->has_contact = true;
        lateness_contact(world->lateness);
        check_skipped(worlds, world);
        break;
    case MESSAGE_SKIPPED:
        world->skipped = rank;
        check_skipped(worlds, world);
        break;
    case MESSAGE_LEFT:
        ending_rank_left(worlds->job->ending);
        break;
    case MESSAGE_LATE:
        lateness_receive(world->lateness, frame);
        break;
    case MESSAGE_FAILED:
        if (json_object_get(body, "rank"))
            take_failure(worlds, world, rank, body);
        else
            take_refusal(worlds, frame_from(frame), body);
        break;
    case MESSAGE_UNSTARTED:
        ending_note_unfinished(worlds->job->ending);
        break;
    case MESSAGE_STARTED:
        list_for_debuggers(worlds, world, frame_from(frame), body);
        advance(worlds, world, frame_from(frame), RUNNING);
        break;
    default:
        advance(worlds, world, frame_from(frame), FINISHED);
    }
}

void worlds_forget_down_nodes(struct worlds *worlds)
{
    struct world_record *world;

    for (size_t i = 0; (world = queue_at(&worlds->records, i)); i++)
        for (int address = 0; address < world->addresses; address++)
            if (nodes_at(worlds->job->nodes, address)->state == NODE_DOWN)
                advance(worlds, world, address, FINISHED);
}

bool worlds_have_started(const struct worlds *worlds)
{
    return worlds->records.count > 0;
}

bool worlds_are_finished(const struct worlds *worlds)
{
    return worlds->unfinished == 0;
}

bool worlds_have_used(const struct worlds *worlds, int address)
{
    const struct world_record *world;

    for (size_t i = 0; (world = queue_at(&worlds->records, i)); i++)
        if (address < world->addresses && world->on[address] != ABSENT)
            return true;
    return false;
}

int worlds_size_of(const struct worlds *worlds, const char *name)
{
    const struct world_record *world = find_world(worlds, name);

    return world ? rankmap_size(world->map) : 0;
}

const json_t *worlds_part_of(const struct worlds *worlds, const char *name, int rank)
{
    const struct world_record *world = find_world(worlds, name);
    const json_t *part = NULL;

    for (size_t i = 0;
         world && (part = json_array_get(json_object_get(world->description, "parts"), i)); i++)
        if ((rank -= wire_int(part, "ranks")) < 0)
            break;
    return part;
}

char *worlds_busy_hosts(const struct worlds *worlds)
{
    json_t *busy = json_array();

    for (int address = 0; address < nodes_count(worlds->job->nodes); address++)
        if (nodes_at(worlds->job->nodes, address)->ranks > 0)
            json_array_append_new(busy, json_integer(address));
    char *names = nodes_list(worlds->job->nodes, busy);
    json_decref(busy);
    return names;
}

static void report_refusals(const struct worlds *worlds)
{
    const char *cause;
    json_t *addresses;

    json_object_foreach (worlds->refusals, cause, addresses) {
        json_t *wire_cause = json_string(cause);
        char *text = wire_to_text(wire_cause);
        char *names = nodes_list(worlds->job->nodes, addresses);

        output_say(worlds->job->output, "%s (on %s)", text, names);
        free(names);
        free(text);
        json_decref(wire_cause);
    }
}

void worlds_report(struct worlds *worlds)
{
    const struct job *job = worlds->job;
    const struct world_record *first = queue_at(&worlds->records, 0);

    if (worlds->reported || !first)
        return;
    worlds->reported = true;
    report_refusals(worlds);
    if (rankmap_size(first->map) > 1 && !first->has_contact && job->linkage->library &&
        json_object_size(worlds->refusals) == 0 && ending_status(job->ending) < STATUS_TIME_LIMIT)
        output_say(job->output,
                   "%s is linked to %s, but none of the %d ranks made contact through PMIx or PMI: "
                   "if it uses MPI, each ran alone, as rank 0 of 1",
                   job->linkage->program, job->linkage->library, rankmap_size(first->map));
}
