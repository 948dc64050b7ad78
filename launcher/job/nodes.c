#include "launcher/job/nodes.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "alloc/card.h"
#include "base/env.h"
#include "base/hostrange.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/agent/environment.h"
#include "launcher/inspect/reception.h"
#include "launcher/job/ending.h"
#include "launcher/job/lease.h"
#include "launcher/job/output.h"
#include "launcher/job/worlds.h"
#include "launcher/process.h"
#include "launcher/protocol.h"
#include "launcher/tree/remote.h"
#include "launcher/tree/roll.h"

/* After one host has failed, others get this long to fail too, so that one message names all. */
#define FAILURE_PATIENCE 1.0

enum {
    MAX_TROUBLES_SHOWN = 8
};

struct nodes {
    struct job *job;
    struct roster roster;
    struct node_record *records;
    char hostname[HOST_NAME_MAX + 1];
    enum site_kind launching_site; /* SITE_NONE for the remote shell */
    int local;

    /* The call under way. */
    json_t *called;
    int awaited;
    int failed;
    int may_fail;
    bool is_first;
    void (*ready)(void *context);
    void *context;
    ev_timer late;
};

int nodes_count(const struct nodes *nodes)
{
    return (int)hosts_count(nodes->roster.hosts);
}

struct node_record *nodes_at(const struct nodes *nodes, int address)
{
    return address >= 0 && address < nodes_count(nodes) ? &nodes->records[address] : NULL;
}

struct host nodes_host(const struct nodes *nodes, int address)
{
    if (!nodes_at(nodes, address))
        return (struct host){.name = (char *)nodes->hostname};
    return roster_host(&nodes->roster, nodes->job->request, address, nodes->records[address].hello);
}

const struct roster *nodes_roster(const struct nodes *nodes)
{
    return &nodes->roster;
}

int nodes_local(const struct nodes *nodes)
{
    return nodes->local;
}

char *nodes_list(const struct nodes *nodes, const json_t *addresses)
{
    bool *listed = xcalloc((size_t)nodes_count(nodes), sizeof *listed);
    struct strv names = {0};

    for (size_t i = 0; i < json_array_size(addresses); i++)
        if (nodes_at(nodes, wire_int_at(addresses, i)))
            listed[wire_int_at(addresses, i)] = true;
    for (int address = 0; address < nodes_count(nodes); address++)
        if (listed[address])
            strv_add(&names, nodes_host(nodes, address).name);
    free(listed);
    char *list = hostrange_compress(&names);
    strv_release(&names);
    return list;
}

bool nodes_is_this_machine(const struct nodes *nodes, const char *name)
{
    return roster_is_this_machine(name, nodes->hostname);
}

int nodes_find_or_add(struct nodes *nodes, const char *name, struct error *error)
{
    int address = hosts_find(nodes->roster.hosts, name);

    if (address >= 0)
        return address;
    if (nodes->local != NO_NODE && nodes_is_this_machine(nodes, name))
        return nodes->local;
    if (nodes->roster.site != SITE_NONE || nodes->job->lease)
        return error_set(error, "%s is not in %s", name, nodes->roster.owner);
    if (hosts_add(nodes->roster.hosts, name, 0, error) < 0)
        return -1;
    address = nodes_count(nodes) - 1;
    nodes->records = xreallocarray(nodes->records, (size_t)address + 1, sizeof *nodes->records);
    nodes->records[address] = (struct node_record){0};
    return address;
}

static int count_called(const struct nodes *nodes)
{
    int count = nodes->roster.wanted + nodes->job->request->spare_nodes;

    return count < nodes_count(nodes) ? count : nodes_count(nodes);
}

static void choose_local(struct nodes *nodes)
{
    nodes->local = NO_NODE;
    if (nodes->job->lease) {
        const char *name = lease_local_node(nodes->job->lease);
        int found = name ? hosts_find(nodes->roster.hosts, name) : -1;

        nodes->local = found < 0 ? NO_NODE : found;
        return;
    }
    for (int i = 0; i < count_called(nodes) && nodes->local == NO_NODE; i++)
        if (roll_stays_here(nodes->launching_site, (size_t)count_called(nodes),
                            hosts_at(nodes->roster.hosts, (size_t)i), nodes->hostname))
            nodes->local = i;
}

static void on_late(struct ev_loop *loop, ev_timer *watcher, int events);

struct nodes *nodes_create(struct job *job, struct error *error)
{
    struct nodes *nodes = xcalloc(1, sizeof *nodes);

    nodes->job = job;

    gethostname(nodes->hostname, sizeof nodes->hostname - 1);
    ev_init(&nodes->late, on_late);
    nodes->late.data = nodes;
    if (roster_init(&nodes->roster, job->request, nodes->hostname, error) < 0) {
        nodes_destroy(nodes);
        return NULL;
    }
    nodes->launching_site = roll_choose_site(nodes->roster.site, &job->request->rsh);
    nodes->records = xcalloc(hosts_count(nodes->roster.hosts), sizeof *nodes->records);
    choose_local(nodes);
    return nodes;
}

void nodes_destroy(struct nodes *nodes)
{
    if (!nodes)
        return;
    if (ev_is_active(&nodes->late))
        ev_timer_stop(nodes->job->loop, &nodes->late);
    for (int i = 0; nodes->records && i < nodes_count(nodes); i++) {
        json_decref(nodes->records[i].hello);
        free(nodes->records[i].trouble);
    }
    free(nodes->records);

    json_decref(nodes->called);
    roster_release(&nodes->roster);
    free(nodes);
}

/* The addresses of the present call in a state and, unless it is NULL, with that trouble. */
static json_t *called_in(const struct nodes *nodes, enum node_state state, const char *trouble)
{
    json_t *found = json_array();

    for (size_t i = 0; i < json_array_size(nodes->called); i++) {
        const struct node_record *record = nodes_at(nodes, wire_int_at(nodes->called, i));

        if (record && record->state == state &&
            (!trouble || (record->trouble && strcmp(record->trouble, trouble) == 0)))
            json_array_append(found, json_array_get(nodes->called, i));
    }
    return found;
}

static void tell_troubles(const struct nodes *nodes, const char *lead)
{
    json_t *down = called_in(nodes, NODE_DOWN, NULL);
    struct strv told = {0};
    size_t untold = json_array_size(down);

    for (size_t i = 0; i < json_array_size(down) && told.count < MAX_TROUBLES_SHOWN; i++) {
        const char *trouble = nodes->records[wire_int_at(down, i)].trouble;

        if (strv_contains(&told, trouble))
            continue;
        json_t *alike = called_in(nodes, NODE_DOWN, trouble);
        char *names = nodes_list(nodes, alike);
        output_say(nodes->job->output, "%s %s: %s", lead, names, trouble);
        strv_add(&told, trouble);
        untold -= json_array_size(alike);
        free(names);
        json_decref(alike);
    }
    if (untold > 0) {
        char *names = nodes_list(nodes, down);

        output_say(nodes->job->output, "%s %zu more; all in all %s", lead, untold, names);
        free(names);
    }
    strv_release(&told);
    json_decref(down);
}

static void mark_down(struct nodes *nodes, struct node_record *record, const char *trouble)
{
    if (record->state == NODE_CALLED)
        nodes->awaited--;
    nodes->failed += record->state != NODE_DOWN && nodes->ready;
    record->state = NODE_DOWN;
    free(record->trouble);
    record->trouble = xstrdup(trouble);
}

static void finish_call(struct nodes *nodes)
{
    void (*ready)(void *context) = nodes->ready;
    bool is_fatal = nodes->is_first && nodes->failed > nodes->may_fail;
    json_t *late = called_in(nodes, NODE_CALLED, NULL);

    ev_timer_stop(nodes->job->loop, &nodes->late);
    for (size_t i = 0; !is_fatal && i < json_array_size(late); i++)
        mark_down(nodes, &nodes->records[wire_int_at(late, i)], "no answer in time");
    json_decref(late);
    nodes->ready = NULL;
    if (ending_has_begun(nodes->job->ending))
        return;
    tell_troubles(nodes, nodes->is_first && !is_fatal ? "starting without" : "cannot reach");
    if (is_fatal)
        ending_stop(nodes->job->ending, STATUS_ERROR);
    else
        ready(nodes->context);
}

static void set_alarm(struct nodes *nodes, double seconds)
{
    ev_timer_stop(nodes->job->loop, &nodes->late);
    ev_timer_set(&nodes->late, seconds, 0);
    ev_timer_start(nodes->job->loop, &nodes->late);
}

static void on_late(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct nodes *nodes = watcher->data;

    if (nodes->is_first &&
        (nodes->failed > nodes->may_fail || nodes->failed + nodes->awaited <= nodes->may_fail)) {
        finish_call(nodes);
        return;
    }
    json_t *late = called_in(nodes, NODE_CALLED, NULL);
    char *names = nodes_list(nodes, late);
    if (!ending_has_begun(nodes->job->ending))
        output_say(nodes->job->output,
                   "still waiting for %s: %s has not started an agent there after %g s", names,
                   nodes->launching_site != SITE_NONE ? roll_program(nodes->roster.site)
                                                      : "the remote shell",
                   LATE_AFTER);
    free(names);
    json_decref(late);
}

static void review_call(struct nodes *nodes)
{
    if (!nodes->ready)
        return;
    bool is_overdue = !ev_is_active(&nodes->late);
    if (nodes->awaited == 0 ||
        (nodes->is_first && is_overdue && nodes->failed + nodes->awaited <= nodes->may_fail))
        finish_call(nodes);
    else if (nodes->is_first && nodes->failed > nodes->may_fail &&
             (is_overdue || ev_timer_remaining(nodes->job->loop, &nodes->late) > FAILURE_PATIENCE))
        set_alarm(nodes, FAILURE_PATIENCE);
}

/* Before a node has answered, only its name can show that it needs the cards' build. */
static json_t *describe_target(const struct nodes *nodes, int address)
{
    struct host host = nodes_host(nodes, address);
    json_t *target =
        json_pack("{si ss ss*}", "node", address, "name", host.name, "user", host.user);
    const char *agent = nodes->job->request->card_agent;
    char *above;
    char *card;

    if (nodes->job->lease)
        json_object_update_missing(target, lease_door(nodes->job->lease, host.name));
    if (agent && card_parse_name(host.name, &above, &card)) {
        json_object_set_new(target, "agent", wire_from_text(agent));
        free(card);
        free(above);
    }
    return target;
}

void nodes_call(struct nodes *nodes, const json_t *addresses, void (*ready)(void *context),
                void *context)
{
    json_t *targets = json_array();

    nodes->is_first = !nodes->called;
    json_decref(nodes->called);
    nodes->called = json_deep_copy(addresses);
    nodes->awaited = (int)json_array_size(addresses);
    nodes->failed = 0;
    nodes->ready = ready;
    nodes->context = context;
    for (size_t i = 0; i < json_array_size(addresses); i++) {
        int address = wire_int_at(addresses, i);

        nodes->records[address].state = NODE_CALLED;
        if (address != nodes->local)
            json_array_append_new(targets, describe_target(nodes, address));
    }
    if (json_array_size(targets) > 0)
        job_send(nodes->job, MESSAGE_REACH, TO_NEIGHBOUR, json_pack("{sO}", "targets", targets),
                 NULL, 0);
    json_decref(targets);
    set_alarm(nodes, LATE_AFTER);
}

static json_t *name_for_visitors(const struct job *job)
{
    const char *foreign = job->request->part_count
                              ? env_get(&job->request->parts->env, ENVIRONMENT_DAEMON_VARIABLE)
                              : NULL;

    return foreign ? json_sprintf("%s%c%ld", job_public_id(job), RECEPTION_FELLOW_MARK,
                                  strtol(foreign, NULL, 10))
                   : json_string(job_public_id(job));
}

void nodes_start(struct nodes *nodes, void (*ready)(void *context), void *context)
{
    const struct request *request = nodes->job->request;
    int count = count_called(nodes);
    int needed = request->shape.distribution == LAYOUT_ARBITRARY ? count
                 : request->shape.least_nodes                    ? request->shape.least_nodes
                                                                 : 1;
    char *agent = process_own_path();
    json_t *addresses = json_array();

    job_send(nodes->job, MESSAGE_SETUP, TO_NEIGHBOUR,
             json_pack("{si so ss so so si sb sf si so sb so}", "node", nodes->local, "name",
                       wire_from_text(nodes_host(nodes, nodes->local).name), "job", nodes->job->id,
                       "agent", wire_from_text(agent), "rsh", remote_shell(&request->rsh), "site",
                       (int)nodes->launching_site, "stage", request->stage, "timeout",
                       request->node_timeout, "fanout", request->fanout, "wishes",
                       wire_from_strv(&request->wishes), "survey", nodes->job->findings != NULL,
                       "known_as", name_for_visitors(nodes->job)),
             NULL, 0);
    for (int i = 0; i < count; i++)
        json_array_append_new(addresses, json_integer(i));
    nodes->may_fail = request->spare_nodes < count - needed ? request->spare_nodes : count - needed;
    nodes_call(nodes, addresses, ready, context);
    json_decref(addresses);
    free(agent);
}

static void take_loss(struct nodes *nodes, const json_t *body)
{
    const json_t *behind = json_object_get(body, "behind");
    const char *name = nodes_host(nodes, wire_int(body, "node")).name;
    char *why = wire_text(body, "why");
    char *via = xasprintf("lost %s, through which it was reached: %s", name, why);
    bool matters = false;

    for (size_t i = 0; i < json_array_size(behind); i++) {
        int address = wire_int_at(behind, i);
        struct node_record *record = nodes_at(nodes, address);

        if (!record || record->state == NODE_DOWN)
            continue;
        matters |= record->state == NODE_UP && !(nodes->is_first && nodes->ready) &&
                   worlds_have_used(nodes->job->worlds, address);
        mark_down(nodes, record, address == wire_int(body, "node") ? why : via);
    }
    if (matters)
        ending_fail(nodes->job->ending, STATUS_ERROR, "lost node %s: %s", name, why);
    worlds_forget_down_nodes(nodes->job->worlds);
    free(via);
    free(why);
}

static void tell_silence(const struct nodes *nodes, const json_t *body)
{
    const char *name = nodes_host(nodes, wire_int(body, "node")).name;

    if (wire_real(body, "seconds") > 0)
        output_say(nodes->job->output,
                   "node %s has been silent for %.0f s; the job ends if that reaches %g s", name,
                   wire_real(body, "seconds"), nodes->job->request->node_timeout);
    else
        output_say(nodes->job->output, "node %s answers again", name);
}

void nodes_receive(struct nodes *nodes, struct frame *frame)
{
    json_t *body = frame_body(frame);
    const json_t *target = json_object_get(body, "target");
    struct node_record *record =
        nodes_at(nodes, target ? wire_int(target, "node") : frame_from(frame));

    if (frame_type(frame) == MESSAGE_SILENT) {
        tell_silence(nodes, body);
    } else if (frame_type(frame) == MESSAGE_LOST) {
        take_loss(nodes, body);
    } else if (record && record->state == NODE_CALLED && target) {
        char *why = wire_text(target, "why");

        mark_down(nodes, record, why);
        free(why);
    } else if (record && record->state == NODE_CALLED) {
        record->state = NODE_UP;
        record->hello = json_incref(body);
        nodes->awaited--;
    }
    review_call(nodes);
}
