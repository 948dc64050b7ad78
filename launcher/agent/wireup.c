#include "launcher/agent/wireup.h"

#include <stdlib.h>
#include <string.h>

#include "base/env.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/protocol.h"
#include "launcher/tree/gather.h"

struct known_world {
    const struct world *world;
    json_t *nodes;
    hwloc_bitmap_t dead; /* ranks */
    bool gathered;
};

struct question {
    int id;
    struct completion completion;
};

struct wireup {
    const struct node *node;
    struct wireup_owner owner;
    struct exchange exchange;
    struct gather *gather;
    struct service *service;
    struct queue worlds;
    struct queue questions; /* to the launcher or other nodes */
    int next_question;
    struct queue askers;
};

/* Another node, waiting for a local rank's data. */
struct asker {
    struct wireup *wireup;
    int node;
    int id;
};

static struct known_world *find_world(const struct wireup *wireup, const char *name)
{
    for (size_t i = wireup->worlds.count; i-- > 0;) {
        struct known_world *known = queue_at(&wireup->worlds, i);

        if (strcmp(known->world->name, name) == 0)
            return known;
    }
    return NULL;
}

static int address_of(const struct known_world *known, int rank)
{
    return wire_int_at(known->nodes, (size_t)rankmap_node_of(known->world->map, rank));
}

/* Returns whether the rank is alive. */
static bool add_rank(const struct known_world *known, int rank, hwloc_bitmap_t nodes)
{
    if (rank < 0 || rank >= known->world->size || hwloc_bitmap_isset(known->dead, (unsigned)rank))
        return false;
    hwloc_bitmap_set(nodes, (unsigned)address_of(known, rank));
    return true;
}

static bool locate(void *context, json_t *members, hwloc_bitmap_t nodes)
{
    bool spans_jobs = false;
    const char *name;
    json_t *ranks;

    json_object_foreach (members, name, ranks) {
        const struct known_world *known = find_world(context, name);

        spans_jobs |= !known;
        for (size_t i = 0; known && i < json_array_size(ranks); i++)
            add_rank(known, wire_int_at(ranks, i), nodes);
        for (int node = 0;
             known && json_is_null(ranks) && node < rankmap_node_count(known->world->map); node++) {
            int count;
            const int *there = rankmap_ranks_on(known->world->map, node, &count);

            for (int i = 0; i < count && !add_rank(known, there[i], nodes); i++)
                continue;
        }
    }
    return spans_jobs;
}

static void on_advance(void *context, const char *world, int rank, enum wireup_stage stage)
{
    const struct wireup *wireup = context;

    wireup->owner.advance(wireup->owner.context, world, rank, stage);
}

static void on_abort(void *context, const char *world, int rank, int code, const char *message)
{
    const struct wireup *wireup = context;

    wireup->owner.abort(wireup->owner.context, world, rank, code, message);
}

static void on_fail(void *context, const char *why)
{
    node_fail(((const struct wireup *)context)->node, why);
}

static void on_say(void *context, const char *text)
{
    size_t length = strlen(text);

    while (length > 0 && text[length - 1] == '\n')
        length--;
    node_warn(((const struct wireup *)context)->node, "the MPI library says:\n%.*s", (int)length,
              text);
}

static void on_gather(void *context, const char *purpose, json_t *members, const char *data,
                      size_t size, struct completion completion)
{
    struct wireup *wireup = context;
    const char *name;
    json_t *ranks;

    json_object_foreach (members, name, ranks) {
        struct known_world *known = find_world(wireup, name);

        if (known)
            known->gathered = true;
    }
    gather_contribute(wireup->gather, purpose, members, data, size, completion);
}

/* Takes the reference to the body. */
static void ask(struct wireup *wireup, int type, int to, json_t *body, struct completion completion)
{
    struct question *question = xmalloc(sizeof *question);

    *question = (struct question){wireup->next_question++, completion};
    queue_push(&wireup->questions, question);
    json_object_set_new(body, "id", json_integer(question->id));
    tree_say(wireup->node->tree, type, to, body, NULL, 0);
}

static void on_fetch(void *context, const char *world, int rank, struct completion completion)
{
    ask(context, MESSAGE_FETCH, address_of(find_world(context, world), rank),
        json_pack("{ss si}", "world", world, "rank", rank), completion);
}

static void on_call(void *context, json_t *request, struct completion completion)
{
    ask(context, MESSAGE_CALL, TO_LAUNCHER, json_pack("{so}", "request", request), completion);
}

static void take_answer(struct wireup *wireup, struct frame *frame)
{
    struct question *question;

    for (size_t i = 0; (question = queue_at(&wireup->questions, i)); i++) {
        if (question->id != wire_int(frame_body(frame), "id"))
            continue;
        queue_remove(&wireup->questions, question);
        question->completion.done(question->completion.context,
                                  json_object_get(frame_body(frame), "answer"), frame_data(frame),
                                  frame_data_size(frame));
        free(question);
        return;
    }
}

static void on_described(void *context, const json_t *answer, const char *data, size_t size)
{
    struct asker *asker = context;

    queue_remove(&asker->wireup->askers, asker);
    tree_say(asker->wireup->node->tree, MESSAGE_ANSWER, asker->node,
             json_pack("{si sO*}", "id", asker->id, "answer", answer), data, size);
    free(asker);
}

static void serve_fetch(struct wireup *wireup, struct frame *frame)
{
    const json_t *body = frame_body(frame);
    struct asker *asker = xmalloc(sizeof *asker);

    *asker = (struct asker){wireup, frame_from(frame), wire_int(body, "id")};
    queue_push(&wireup->askers, asker);
    if (wireup->service)
        service_describe(wireup->service, wire_name(body, "world"), wire_int(body, "rank"),
                         (struct completion){on_described, asker});
}

static void mourn(struct wireup *wireup, const json_t *body)
{
    struct known_world *known = find_world(wireup, wire_name(body, "world"));

    if (!known)
        return;
    hwloc_bitmap_set(known->dead, (unsigned)wire_int(body, "rank"));
    gather_review(wireup->gather);
    if (wireup->service)
        service_announce_failure(wireup->service, known->world, wire_int(body, "rank"));
}

void wireup_receive(struct wireup *wireup, struct branch *from, struct frame *frame)
{
    if (frame_type(frame) == MESSAGE_FETCH)
        serve_fetch(wireup, frame);
    else if (frame_type(frame) == MESSAGE_ANSWER)
        take_answer(wireup, frame);
    else if (frame_type(frame) == MESSAGE_GONE)
        mourn(wireup, frame_body(frame));
    else
        gather_receive(wireup->gather, from, frame);
}

struct wireup *wireup_create(const struct node *node, struct wireup_owner owner)
{
    struct wireup *wireup = xmalloc(sizeof *wireup);

    *wireup = (struct wireup){
        node,
        owner,
        {wireup, on_advance, on_abort, on_fail, on_say, on_gather, on_fetch, on_call},
        gather_create(node->tree, locate, wireup)};
    return wireup;
}

void wireup_destroy(struct wireup *wireup)
{
    if (!wireup)
        return;
    service_destroy(wireup->service);
    gather_destroy(wireup->gather);
    for (struct known_world *known; (known = queue_pop(&wireup->worlds));) {
        json_decref(known->nodes);
        hwloc_bitmap_free(known->dead);
        free(known);
    }
    while (wireup->questions.count > 0)
        free(queue_pop(&wireup->questions));
    while (wireup->askers.count > 0)
        free(queue_pop(&wireup->askers));
    queue_release(&wireup->worlds);
    queue_release(&wireup->questions);
    queue_release(&wireup->askers);
    free(wireup);
}

struct service *wireup_service(struct wireup *wireup, struct error *error)
{
    const struct node *node = wireup->node;

    const char *named = env_get(&node->request->env, "MUSTER_LIBPMIX");

    if (wireup->service)
        return wireup->service;
    wireup->service = service_create(
        &(struct service_setting){node->loop, &wireup->exchange, node->hardware->topology,
                                  node->job, node->name, node->index, scratch_path(node->scratch),
                                  named && *named ? named : NULL, node->linked_pmix},
        error);
    for (size_t i = 0; wireup->service && i < wireup->worlds.count; i++)
        service_add_world(wireup->service,
                          ((struct known_world *)queue_at(&wireup->worlds, i))->world);
    return wireup->service;
}

const struct exchange *wireup_exchange(const struct wireup *wireup)
{
    return &wireup->exchange;
}

void wireup_add_world(struct wireup *wireup, const struct world *world, json_t *nodes)
{
    struct known_world *known = xmalloc(sizeof *known);

    *known = (struct known_world){world, json_incref(nodes), xcheck(hwloc_bitmap_alloc())};
    queue_push(&wireup->worlds, known);
    if (wireup->service)
        service_add_world(wireup->service, world);
}

bool wireup_has_gathered(const struct wireup *wireup, const char *world)
{
    const struct known_world *known = find_world(wireup, world);

    return known && known->gathered;
}
