#include "bench/simulation.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/protocol.h"
#include "launcher/tree/gather.h"

enum {
    ENVIRONMENT_BYTES = 4096
};

struct agent {
    struct simulation *simulation;
    int depth;
    struct agent *parent;
    struct branch *branch; /* the parent's, to this agent */
    struct tree *tree;
    struct gather *gather;

    /* When each of these is next free. */
    double dialler;
    double sender;
    double receiver;

    int round; /* the highest that it has received in this phase */
    size_t sent;
    size_t gathered;
    struct queue unsent;
    size_t unsent_bytes;
};

/* One frame, however many links it waits for. */
struct unsent {
    struct frame *frame;
    double until;
};

struct event {
    enum {
        LOGGED_IN,
        ARRIVED,
        RECEIVED
    } kind;
    struct agent *agent;
    struct branch *from;
    struct frame *frame;
    int round;
    double time;
    size_t serial;
};

struct simulation {
    const struct simulation_setting *setting;
    struct simulation_result *result;
    struct agent *agents;
    struct event *events; /* a binary heap */
    size_t event_count;
    size_t serial;
    double now;
    enum simulation_phase phase;
    int answers; /* in this phase */
};

static double later(double a, double b)
{
    return a > b ? a : b;
}

static bool precedes(const struct event *a, const struct event *b)
{
    return a->time < b->time || (a->time == b->time && a->serial < b->serial);
}

static void schedule(struct simulation *simulation, double time, struct event event)
{
    size_t at = simulation->event_count++;
    struct event *events = simulation->events = xextend(simulation->events, at, sizeof event);

    event.time = time;
    event.serial = simulation->serial++;
    for (; at > 0 && precedes(&event, &events[(at - 1) / 2]); at = (at - 1) / 2)
        events[at] = events[(at - 1) / 2];
    events[at] = event;
}

static struct event take_next(struct simulation *simulation)
{
    struct event *events = simulation->events;
    struct event first = events[0];
    size_t count = --simulation->event_count;
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(&events[child + 1], &events[child]);
        if (!precedes(&events[child], &events[count]))
            break;
        events[at] = events[child];
    }
    events[at] = events[count];
    return first;
}

static void forget_sent(struct agent *agent, double now)
{
    for (struct unsent *first; (first = queue_at(&agent->unsent, 0)) && first->until <= now;) {
        agent->unsent_bytes -= frame_size(first->frame);
        frame_unref(first->frame);
        free(queue_pop(&agent->unsent));
    }
}

static void note_holdings(struct agent *agent)
{
    struct simulation_result *result = agent->simulation->result;

    forget_sent(agent, agent->simulation->now);
    if (agent->unsent_bytes + agent->gathered > result->most_held)
        result->most_held = agent->unsent_bytes + agent->gathered;
}

/* All links of a node share its one way out, in the order of sending. */
static void transmit(struct agent *from, struct agent *to, struct frame *frame)
{
    struct simulation *simulation = from->simulation;
    const struct simulation_setting *setting = simulation->setting;
    struct unsent *last = queue_at(&from->unsent, from->unsent.count - 1);

    if (!last || last->frame != frame) {
        queue_push(&from->unsent, last = xmalloc(sizeof *last));
        last->frame = frame_ref(frame);
        from->unsent_bytes += frame_size(frame);
    }
    last->until = from->sender =
        later(from->sender, simulation->now) + (double)frame_size(frame) / setting->bandwidth;
    from->sent += frame_size(frame);
    note_holdings(from);
    schedule(simulation, from->sender + setting->latency,
             (struct event){ARRIVED, to, to == from->parent ? from->branch : NULL, frame_ref(frame),
                            from->round + 1});
}

static void *open_link(void *context, struct branch *branch, const json_t *target)
{
    struct agent *agent = context;
    struct simulation *simulation = agent->simulation;
    struct agent *child = &simulation->agents[wire_int(target, "node")];

    child->parent = agent;
    child->branch = branch;
    child->depth = agent->depth + 1;
    agent->dialler = later(agent->dialler, simulation->now);
    schedule(simulation, agent->dialler + simulation->setting->login,
             (struct event){LOGGED_IN, child});
    agent->dialler += simulation->setting->login_gap;
    return child;
}

static void send_down(void *context, void *link, struct frame *frame)
{
    transmit(context, link, frame);
}

static void send_up(void *context, struct frame *frame)
{
    struct agent *agent = context;

    if (agent->parent)
        transmit(agent, agent->parent, frame);
    else
        agent->simulation->answers++;
    if (frame_type(frame) == MESSAGE_GATHER)
        agent->gathered = 0;
}

static void deliver(void *context, struct branch *from, struct frame *frame)
{
    struct agent *agent = context;

    if (frame_type(frame) == MESSAGE_START) {
        tree_say(agent->tree, MESSAGE_STARTED, TO_LAUNCHER,
                 json_pack("{ss}", "world", "muster-0123456789ab@1"), NULL, 0);
        return;
    }
    agent->gathered += frame_data_size(frame);
    note_holdings(agent);
    gather_receive(agent->gather, from, frame);
}

static bool locate(void *context, json_t *members, hwloc_bitmap_t nodes)
{
    hwloc_bitmap_set_range(nodes, 0, ((struct simulation *)context)->setting->nodes - 1);
    return false;
}

static void set_up(struct agent *agent, json_t *setup)
{
    agent->tree =
        tree_create(setup, (struct tree_owner){agent, open_link, send_down, send_up, deliver});
    agent->gather = gather_create(agent->tree, locate, agent->simulation);
    tree_say(agent->tree, MESSAGE_HELLO, TO_LAUNCHER,
             json_pack("{si si s[{ss ss}] ss}", "cores", agent->simulation->setting->ranks_per_node,
                       "fabric", 0, "interfaces", "name", "eth0", "address", "10.100.100.100",
                       "machine", "00000000-0000-0000-0000-000000000000 0xffffffff,0xffffffff"),
             NULL, 0);
}

/* What launcher/tree/relay.c does with a frame. */
static void receive(const struct event *event)
{
    struct agent *agent = event->agent;
    int *rounds = &agent->simulation->result->rounds[agent->simulation->phase];

    agent->round = event->round > agent->round ? event->round : agent->round;
    *rounds = event->round > *rounds ? event->round : *rounds;
    if (frame_type(event->frame) == MESSAGE_SETUP)
        set_up(agent, frame_body(event->frame));
    else if (frame_type(event->frame) == MESSAGE_REACH)
        tree_reach(agent->tree, json_object_get(frame_body(event->frame), "targets"));
    else
        tree_receive(agent->tree, event->from, event->frame);
    frame_unref(event->frame);
}

static void happen(struct simulation *simulation, struct event event)
{
    const struct simulation_setting *setting = simulation->setting;
    struct agent *agent = event.agent;

    simulation->now = event.time;
    if (event.kind == LOGGED_IN) {
        /* The call waited for the frame that named its target, not for what has come since. */
        int round = agent->parent->round;

        agent->parent->round = agent->parent->depth;
        tree_branch_opened(agent->branch);
        agent->parent->round = round;
    } else if (event.kind == ARRIVED) {
        double transfer = (double)frame_size(event.frame) / setting->bandwidth;

        agent->receiver = later(event.time, agent->receiver + transfer) + setting->handling;
        event.kind = RECEIVED;
        schedule(simulation, agent->receiver, event);
    } else {
        receive(&event);
    }
}

static json_t *name_of(int node)
{
    return json_sprintf("node%04d", node);
}

static void begin_reach(struct simulation *simulation)
{
    json_t *setup = json_pack("{si so ss ss s[s] si sb sf}", "node", 0, "name", name_of(0), "job",
                              "0123456789ab", "agent", "/usr/local/bin/muster", "rsh", "ssh",
                              "site", 0, "stage", false, "timeout", 300.0);
    json_t *targets = json_array();

    for (int node = 1; node < simulation->setting->nodes; node++)
        json_array_append_new(targets, json_pack("{si so}", "node", node, "name", name_of(node)));
    set_up(simulation->agents, setup);
    if (json_array_size(targets) > 0)
        tree_reach(simulation->agents->tree, targets);
    json_decref(targets);
    json_decref(setup);
}

/* The description has those parts of the real one that grow with the job. */
static void begin_start(struct simulation *simulation)
{
    static const char environment[ENVIRONMENT_BYTES];
    const struct simulation_setting *setting = simulation->setting;
    json_t *nodes = json_array();
    json_t *hosts = json_array();

    for (int node = 0; node < setting->nodes; node++) {
        json_array_append_new(nodes, json_integer(node));
        json_array_append_new(hosts, name_of(node));
    }
    tree_say(simulation->agents->tree, MESSAGE_START, TO_ALL,
             json_pack("{s{s[[iii]] so so}}", "world", "map", 0, setting->nodes,
                       setting->ranks_per_node, "nodes", nodes, "hosts", hosts),
             environment, sizeof environment);
}

static size_t share_size(const struct simulation *simulation)
{
    return (size_t)simulation->setting->ranks_per_node * simulation->setting->bytes_per_rank;
}

/* A contribution has its node's number at both ends. */
static void on_fenced(void *context, const json_t *answer, const char *data, size_t size)
{
    struct simulation *simulation = context;
    int nodes = simulation->setting->nodes;
    size_t share = share_size(simulation);
    bool *seen = xcalloc((size_t)nodes, sizeof *seen);
    bool whole = size == (size_t)nodes * share;

    for (size_t at = 0; whole && at < size; at += share) {
        int node;

        memcpy(&node, data + at, sizeof node);
        whole = node >= 0 && node < nodes && !seen[node] &&
                memcmp(&node, data + at + share - sizeof node, sizeof node) == 0;
        if (whole)
            seen[node] = true;
    }
    simulation->answers += whole;
    free(seen);
}

static void begin_fence(struct simulation *simulation)
{
    size_t share = share_size(simulation);
    char *data = xcalloc(share, 1);
    json_t *members = json_pack("{sn}", "muster-0123456789ab@1");

    for (int node = 0; node < simulation->setting->nodes; node++) {
        struct agent *agent = &simulation->agents[node];

        memcpy(data, &node, sizeof node);
        memcpy(data + share - sizeof node, &node, sizeof node);
        agent->gathered = share;
        gather_contribute(agent->gather, "fence", members, data, share,
                          (struct completion){on_fenced, simulation});
    }
    json_decref(members);
    free(data);
}

static int run_phase(struct simulation *simulation, struct error *error)
{
    static const struct {
        void (*begin)(struct simulation *simulation);
        const char *outcome;
    } phases[] = {{begin_reach, "were reached"},
                  {begin_start, "started"},
                  {begin_fence, "got every contribution"}};
    int nodes = simulation->setting->nodes;
    double began = simulation->now;

    simulation->answers = 0;
    for (int node = 0; node < nodes; node++)
        simulation->agents[node].round = 0;
    phases[simulation->phase].begin(simulation);
    while (simulation->event_count > 0)
        happen(simulation, take_next(simulation));
    simulation->result->seconds[simulation->phase] = simulation->now - began;
    if (simulation->answers != nodes)
        return error_set(error, "%d of %d nodes %s", simulation->answers, nodes,
                         phases[simulation->phase].outcome);
    return 0;
}

int simulation_run(const struct simulation_setting *setting, struct simulation_result *result,
                   struct error *error)
{
    struct simulation simulation = {setting, result,
                                    xcalloc((size_t)setting->nodes, sizeof(struct agent))};
    struct agent *end = simulation.agents + setting->nodes;
    int status = 0;

    *result = (struct simulation_result){0};
    for (int node = 0; node < setting->nodes; node++)
        simulation.agents[node] = (struct agent){&simulation};
    for (; status == 0 && simulation.phase < SIMULATION_PHASES; simulation.phase++)
        status = run_phase(&simulation, error);
    for (struct agent *agent = simulation.agents; agent < end; agent++) {
        result->depth = agent->depth > result->depth ? agent->depth : result->depth;
        result->most_sent = agent->sent > result->most_sent ? agent->sent : result->most_sent;
        forget_sent(agent, agent->sender);
        queue_release(&agent->unsent);
        gather_destroy(agent->gather);
        tree_destroy(agent->tree);
    }
    free(simulation.agents);
    free(simulation.events);
    return status;
}
