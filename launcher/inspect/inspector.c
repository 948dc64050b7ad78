#include "launcher/inspect/inspector.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/hostrange.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/inspect/answer.h"
#include "launcher/inspect/consoles.h"
#include "launcher/inspect/reception.h"
#include "launcher/inspect/sampler.h"
#include "launcher/inspect/vitals.h"
#include "launcher/protocol.h"
#include "launcher/usage/energy.h"

#define SHARE_BELOW 0.85 /* of the patience */

enum {
    FROM_PARENT = 0 /* in place of a visitor */
};

struct inquiry {
    struct inspector *inspector;
    int number;
    int visitor;
    json_t *question;
    json_t *answer;
    int awaited; /* branches, and the sampler */
    struct sampler *sampler;
    ev_timer deadline;
};

struct inspector {
    const struct node *node;
    struct company *const *company;
    struct reception *reception;
    struct halts *halts;
    struct consoles *consoles;
    struct energy *energy; /* from its first use on */
    struct queue inquiries;
    int last_number;
    ev_tstamp began;
    ev_tstamp continued;
    bool is_stopped;
};

static void destroy_inquiry(struct inquiry *inquiry)
{
    queue_remove(&inquiry->inspector->inquiries, inquiry);
    ev_timer_stop(inquiry->inspector->node->loop, &inquiry->deadline);
    sampler_destroy(inquiry->sampler);
    json_decref(inquiry->question);
    json_decref(inquiry->answer);
    free(inquiry);
}

/* Names the ranks that no node has spoken for. */
static void excuse_the_rest(const struct inquiry *inquiry)
{
    hwloc_bitmap_t wanted = answer_read_set(json_object_get(inquiry->question, "ranks"));
    hwloc_bitmap_t covered = answer_read_set(json_object_get(inquiry->answer, "covered"));
    const struct crew *crew;

    for (size_t i = 0; (crew = company_crew(*inquiry->inspector->company, i)); i++) {
        const struct world *world = crew_world(crew);
        int first = wire_int(crew_plan(crew)->description, "first_task");

        for (int rank = 0; rank < world->size; rank++) {
            struct error why;

            if (hwloc_bitmap_isset(covered, (unsigned)(first + rank)) ||
                !(hwloc_bitmap_iszero(wanted) ||
                  hwloc_bitmap_isset(wanted, (unsigned)(first + rank))))
                continue;
            error_set(&why, "no answer from %s",
                      world->hosts.items[rankmap_node_of(world->map, rank)]);
            answer_excuse(inquiry->answer, first + rank, why.text);
        }
    }
    hwloc_bitmap_free(covered);
    hwloc_bitmap_free(wanted);
}

static void conclude(struct inquiry *inquiry)
{
    const struct node *node = inquiry->inspector->node;

    if (node->is_launchers && json_object_get(inquiry->answer, "covered") &&
        !subjects_are_foreign(*inquiry->inspector->company))
        excuse_the_rest(inquiry);
    struct frame *frame = frame_create(
        MESSAGE_FINDINGS, node->index, TO_NEIGHBOUR,
        json_pack("{si sO}", "ask", wire_int(inquiry->question, "ask"), "answer", inquiry->answer),
        NULL, 0);
    if (inquiry->visitor == FROM_PARENT)
        tree_send_to(node->tree, NULL, frame);
    else
        reception_send(inquiry->inspector->reception, inquiry->visitor, frame);
    frame_unref(frame);
    destroy_inquiry(inquiry);
}

static void take_one(void *context)
{
    struct inquiry *inquiry = context;

    if (--inquiry->awaited == 0)
        conclude(inquiry);
}

static void on_deadline(struct ev_loop *loop, ev_timer *watcher, int events)
{
    conclude(watcher->data);
}

static void pass_down(struct inquiry *inquiry, double patience)
{
    const struct node *node = inquiry->inspector->node;
    json_t *body = json_copy(inquiry->question);
    struct branch *branch;

    json_object_update_new(body,
                           json_pack("{si sf}", "ask", inquiry->number, "patience", patience));
    struct frame *frame = frame_create(MESSAGE_QUESTION, node->index, TO_NEIGHBOUR, body, NULL, 0);
    for (size_t i = 0; (branch = tree_branch(node->tree, i)); i++) {
        inquiry->awaited += tree_branch_is_open(branch);
        tree_send_to(node->tree, branch, frame);
    }
    frame_unref(frame);
}

static void describe_job(const struct inspector *inspector, json_t *answer)
{
    const struct crew *crew;
    int size = 0;

    json_object_set_new(answer, "start_time", json_real(inspector->began));
    for (size_t i = 0; (crew = company_crew(*inspector->company, i)); i++) {
        const struct plan *plan = crew_plan(crew);

        size += plan->world.size;
        if (i > 0)
            continue;
        char *hosts = hostrange_compress(&plan->world.hosts);
        json_object_set_new(answer, "hosts", wire_from_text(hosts));
        json_object_set_new(answer, "program", wire_from_text(plan->world.programs->command));
        free(hosts);
    }
    json_object_set_new(answer, "size", json_integer(size));
}

/* Only the node with the daemon can tell the size of its world. */
static void describe_foreign_job(struct inquiry *inquiry, double patience)
{
    const struct node *node = inquiry->inspector->node;
    int size = subjects_foreign_size(node);

    if (node->is_launchers) {
        describe_job(inquiry->inspector, inquiry->answer);
        json_object_set_new(inquiry->answer, "program", json_string("mpirun"));
        json_object_del(inquiry->answer, "size");
    }
    if (size > 0)
        json_object_set_new(inquiry->answer, "size", json_integer(size));
    pass_down(inquiry, SHARE_BELOW * patience);
}

static void take_vitals(struct inquiry *inquiry, const struct subject *subjects, size_t count)
{
    struct inspector *inspector = inquiry->inspector;
    json_t *rows = json_array();

    if (!inspector->energy)
        inspector->energy = energy_create(inspector->node->loop);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(rows, vitals_of_rank(inspector->node, &subjects[i]));
    json_object_update_new(
        inquiry->answer,
        json_pack("{so s[o]}", "ranks", rows, "nodes",
                  vitals_of_node(inspector->node, energy_joules(inspector->energy))));
}

static void take_stacks(struct inquiry *inquiry, const struct subject *subjects, size_t count)
{
    inquiry->awaited++;
    inquiry->sampler = sampler_start(
        &(struct sampler_setting){inquiry->inspector->node->loop, inquiry->inspector->halts,
                                  wire_bool(inquiry->question, "threads"),
                                  SHARE_BELOW * wire_real(inquiry->question, "patience"),
                                  inquiry->answer, take_one, inquiry},
        subjects, count);
}

static void send_signal(const struct inquiry *inquiry, const struct subject *subjects, size_t count)
{
    struct error error;
    int number;
    bool is_known =
        quantity_parse_signal(wire_name(inquiry->question, "signal"), &number, &error) == 0;

    for (size_t i = 0; i < count; i++) {
        if (is_known &&
            (kill(-subjects[i].leader, number) == 0 || kill(subjects[i].leader, number) == 0))
            continue;
        if (is_known)
            error_system(&error, "cannot be signalled");
        answer_excuse(inquiry->answer, subjects[i].rank, error.text);
    }
}

static double measure_silence(const struct inspector *inspector)
{
    ev_tstamp now = ev_now(inspector->node->loop);
    ev_tstamp last = MAX(inspector->continued, consoles_last_open(inspector->consoles));
    const struct crew *crew;

    for (size_t i = 0; (crew = company_crew(*inspector->company, i)); i++)
        last = MAX(last, crew_last_output(crew));
    return inspector->is_stopped ? 0 : now - last;
}

static void answer_for_ranks(struct inquiry *inquiry, const char *what)
{
    const struct inspector *inspector = inquiry->inspector;
    size_t count;
    struct subject *subjects = subjects_find(inspector->node, *inspector->company,
                                             inquiry->question, inquiry->answer, &count);

    if (count > 0 && strcmp(what, "ranks") == 0)
        take_vitals(inquiry, subjects, count);
    else if (count > 0 && strcmp(what, "stacks") == 0)
        take_stacks(inquiry, subjects, count);
    else if (strcmp(what, "signal") == 0)
        send_signal(inquiry, subjects, count);
    free(subjects);
}

static void ask(struct inspector *inspector, int visitor, json_t *question)
{
    struct inquiry *inquiry = xmalloc(sizeof *inquiry);
    const char *what = wire_name(question, "what");
    double patience = MAX(wire_real(question, "patience"), 0);

    *inquiry = (struct inquiry){inspector,     ++inspector->last_number,
                                visitor,       json_incref(question),
                                json_object(), .awaited = 1};
    queue_push(&inspector->inquiries, inquiry);
    ev_timer_init(&inquiry->deadline, on_deadline, patience, 0);
    inquiry->deadline.data = inquiry;
    ev_timer_start(inspector->node->loop, &inquiry->deadline);
    if (strcmp(what, "job") == 0 && subjects_are_foreign(*inspector->company)) {
        describe_foreign_job(inquiry, patience);
    } else if (strcmp(what, "job") == 0) {
        describe_job(inspector, inquiry->answer);
    } else {
        pass_down(inquiry, SHARE_BELOW * patience);
        if (strcmp(what, "silence") == 0)
            json_object_set_new(inquiry->answer, "silence", json_real(measure_silence(inspector)));
        else
            answer_for_ranks(inquiry, what);
    }
    take_one(inquiry);
}

static void take_findings(const struct inspector *inspector, const json_t *body)
{
    struct inquiry *inquiry;

    for (size_t i = 0; (inquiry = queue_at(&inspector->inquiries, i)); i++) {
        if (inquiry->number == wire_int(body, "ask")) {
            answer_merge(inquiry->answer, json_object_get(body, "answer"));
            take_one(inquiry);
            return;
        }
    }
}

void inspector_receive(struct inspector *inspector, struct frame *frame)
{
    if (frame_type(frame) == MESSAGE_QUESTION)
        ask(inspector, FROM_PARENT, frame_body(frame));
    else if (frame_type(frame) == MESSAGE_FINDINGS)
        take_findings(inspector, frame_body(frame));
    else if (frame_type(frame) == MESSAGE_KEYS)
        consoles_receive(inspector->consoles, *inspector->company, frame);
    else
        reception_send(inspector->reception, wire_int(frame_body(frame), "visitor"), frame);
}

static void on_visitor_frame(void *context, int visitor, struct frame *frame)
{
    struct inspector *inspector = context;
    json_t *body = frame_body(frame);

    if (body && frame_type(frame) == MESSAGE_QUESTION) {
        ask(inspector, visitor, body);
    } else if (body && frame_type(frame) == MESSAGE_KEYS) {
        json_object_set_new(body = json_copy(body), "visitor", json_integer(visitor));
        tree_say(inspector->node->tree, MESSAGE_KEYS, wire_int(body, "node"), body,
                 frame_data(frame), frame_data_size(frame));
    }
}

static void on_visitor_gone(void *context, int visitor)
{
    tree_say(((struct inspector *)context)->node->tree, MESSAGE_KEYS, TO_ALL,
             json_pack("{si sb}", "visitor", visitor, "gone", true), NULL, 0);
}

void inspector_note_stop(struct inspector *inspector, bool is_stopped)
{
    inspector->is_stopped = is_stopped;
    inspector->continued = ev_now(inspector->node->loop);
}

struct inspector *inspector_create(const struct node *node, struct company *const *company,
                                   const json_t *setup)
{
    struct inspector *inspector = xmalloc(sizeof *inspector);

    *inspector = (struct inspector){node, company, .halts = halts_create(),
                                    .began = ev_now(node->loop), .continued = ev_now(node->loop)};
    inspector->consoles = consoles_create(node, inspector->halts);
    if (node->is_launchers && !wire_bool(setup, "survey"))
        inspector->reception =
            reception_open(node, wire_name(setup, "known_as"),
                           (struct reception_owner){on_visitor_frame, on_visitor_gone, inspector});
    return inspector;
}

void inspector_destroy(struct inspector *inspector)
{
    if (!inspector)
        return;
    while (inspector->inquiries.count > 0)
        destroy_inquiry(queue_at(&inspector->inquiries, 0));
    queue_release(&inspector->inquiries);
    reception_destroy(inspector->reception);
    consoles_destroy(inspector->consoles);
    halts_destroy(inspector->halts);
    energy_destroy(inspector->energy);
    free(inspector);
}
