#include "launcher/tree/gather.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/token.h"
#include "base/wire.h"
#include "launcher/protocol.h"

/* A large result goes down in pieces, so that each level passes one on while the next arrives.
 * All but the last have "more" in their body. */
enum {
    PIECE_SIZE = 256 << 10
};

struct operation {
    char *key;
    json_t *members;
    hwloc_bitmap_t missing; /* the nodes that have not contributed here */
    bool spans_jobs;
    struct buffer data;
    struct queue children; /* that wait for the result */
    struct completion own; /* if this node does */
    struct queue pieces;   /* of the result, so far */
    bool passed_up;
};

struct gather {
    struct tree *tree;
    gather_locate_fn *locate;
    void *context;
    struct queue operations;
    json_t *counts; /* how many this node has begun, by purpose and members */
};

struct gather *gather_create(struct tree *tree, gather_locate_fn *locate, void *context)
{
    struct gather *gather = xmalloc(sizeof *gather);

    *gather = (struct gather){tree, locate, context, .counts = json_object()};
    return gather;
}

static void destroy_operation(struct operation *operation)
{
    free(operation->key);
    json_decref(operation->members);
    hwloc_bitmap_free(operation->missing);
    buffer_release(&operation->data);
    queue_release(&operation->children);
    while (operation->pieces.count > 0)
        frame_unref(queue_pop(&operation->pieces));
    queue_release(&operation->pieces);
    free(operation);
}

void gather_destroy(struct gather *gather)
{
    if (!gather)
        return;
    while (gather->operations.count > 0)
        destroy_operation(queue_pop(&gather->operations));
    queue_release(&gather->operations);
    json_decref(gather->counts);
    free(gather);
}

static struct operation *find(const struct gather *gather, const char *key)
{
    struct operation *operation;

    for (size_t i = 0; (operation = queue_at(&gather->operations, i)); i++)
        if (strcmp(operation->key, key) == 0)
            break;
    return operation;
}

static struct operation *find_or_begin(struct gather *gather, const char *key, json_t *members)
{
    struct operation *operation = find(gather, key);

    if (operation)
        return operation;
    operation = xmalloc(sizeof *operation);
    *operation =
        (struct operation){xstrdup(key), json_incref(members), xcheck(hwloc_bitmap_alloc())};
    operation->spans_jobs = gather->locate(gather->context, members, operation->missing);
    queue_push(&gather->operations, operation);
    return operation;
}

static void pass_down(const struct gather *gather, const struct operation *operation,
                      struct frame *piece)
{
    for (size_t i = 0; i < operation->children.count; i++)
        tree_send_to(gather->tree, queue_at(&operation->children, i), piece);
}

static void finish(struct gather *gather, struct operation *operation, const json_t *answer,
                   const char *data, size_t size)
{
    queue_remove(&gather->operations, operation);
    if (operation->own.done)
        operation->own.done(operation->own.context, answer, data ? data : "", size);
    destroy_operation(operation);
}

static void join_pieces(struct operation *operation)
{
    buffer_release(&operation->data); /* what came too late to be passed up */
    buffer_reserve(&operation->data, operation->pieces.count * PIECE_SIZE);
    for (struct frame *piece; (piece = queue_pop(&operation->pieces)); frame_unref(piece))
        buffer_append(&operation->data, frame_data(piece), frame_data_size(piece));
}

static void take_piece(struct gather *gather, struct operation *operation, struct frame *piece)
{
    json_t *body = frame_body(piece);
    bool is_last = !wire_bool(body, "more");

    pass_down(gather, operation, piece);
    if (is_last && (operation->pieces.count == 0 || !operation->own.done)) {
        finish(gather, operation, body, frame_data(piece), frame_data_size(piece));
        return;
    }
    queue_push(&operation->pieces, frame_ref(piece));
    if (is_last) {
        join_pieces(operation);
        finish(gather, operation, body, operation->data.data, operation->data.size);
    }
}

static bool waits_below(const struct gather *gather, const struct operation *operation)
{
    int node = tree_node(gather->tree);
    struct branch *branch;

    for (size_t i = 0; (branch = tree_branch(gather->tree, i)); i++)
        if (hwloc_bitmap_intersects(operation->missing, tree_branch_nodes(branch)))
            return true;
    return node >= 0 && hwloc_bitmap_isset(operation->missing, (unsigned)node);
}

json_t *gather_result_body(const char *key)
{
    /* Open MPI makes a communicator's id of the number: it must be positive and not small. */
    uint64_t number = strtoull(key, NULL, 16) >> 2 | UINT64_C(1) << 62;

    return json_pack("{ss sI}", "key", key, "number", (json_int_t)number);
}

static void announce_result(struct gather *gather, struct operation *operation)
{
    json_t *answer = gather_result_body(operation->key);
    const char *at = operation->data.data;
    size_t left = operation->data.size;

    for (bool more = operation->children.count > 0; more;) {
        more = left > PIECE_SIZE;
        struct frame *piece = frame_create(
            MESSAGE_GATHERED, tree_node(gather->tree), TO_NEIGHBOUR,
            more ? json_pack("{ss sb}", "key", operation->key, "more", true) : json_incref(answer),
            at, more ? PIECE_SIZE : left);

        pass_down(gather, operation, piece);
        frame_unref(piece);
        if (more) {
            at += PIECE_SIZE;
            left -= PIECE_SIZE;
        }
    }
    finish(gather, operation, answer, operation->data.data, operation->data.size);
    json_decref(answer);
}

/* Returns whether the operation is over. */
static bool proceed(struct gather *gather, struct operation *operation)
{
    if (operation->passed_up || waits_below(gather, operation))
        return false;
    operation->passed_up = true;
    if (!operation->spans_jobs && hwloc_bitmap_iszero(operation->missing)) {
        announce_result(gather, operation);
        return true;
    }
    struct frame *frame =
        frame_create(MESSAGE_GATHER, tree_node(gather->tree), TO_NEIGHBOUR,
                     json_pack("{ss sO}", "key", operation->key, "members", operation->members),
                     operation->data.data, operation->data.size);

    buffer_release(&operation->data);
    tree_send_to(gather->tree, NULL, frame);
    frame_unref(frame);
    return false;
}

/* The caller frees the result. */
static char *next_key(struct gather *gather, const char *purpose, const json_t *members)
{
    char *list = json_dumps(members, JSON_COMPACT | JSON_SORT_KEYS);
    char *series = xasprintf("%s %s", purpose, list);
    char *series_key = xasprintf("%016" PRIx64, token_digest(series));
    json_int_t count = wire_int64(gather->counts, series_key) + 1;
    char *one = xasprintf("%" JSON_INTEGER_FORMAT " %s", count, series_key);
    char *key = xasprintf("%016" PRIx64, token_digest(one));

    json_object_set_new(gather->counts, series_key, json_integer(count));
    free(one);
    free(series_key);
    free(series);
    free(list);
    return key;
}

void gather_contribute(struct gather *gather, const char *purpose, json_t *members,
                       const char *data, size_t size, struct completion completion)
{
    char *key = next_key(gather, purpose, members);
    struct operation *operation = find_or_begin(gather, key, members);

    free(key);
    operation->own = completion;
    hwloc_bitmap_clr(operation->missing, (unsigned)tree_node(gather->tree));
    buffer_append(&operation->data, data, size);
    proceed(gather, operation);
}

void gather_receive(struct gather *gather, struct branch *from, struct frame *frame)
{
    json_t *body = frame_body(frame);
    struct operation *operation;

    if (!from) {
        if ((operation = find(gather, wire_name(body, "key"))))
            take_piece(gather, operation, frame);
        return;
    }
    operation = find_or_begin(gather, wire_name(body, "key"), json_object_get(body, "members"));
    queue_push(&operation->children, from);
    /* A branch that was given up for dead may still speak, even while the result is arriving. */
    for (size_t i = 0; i < operation->pieces.count; i++)
        tree_send_to(gather->tree, from, queue_at(&operation->pieces, i));
    hwloc_bitmap_andnot(operation->missing, operation->missing, tree_branch_nodes(from));
    buffer_append(&operation->data, frame_data(frame), frame_data_size(frame));
    proceed(gather, operation);
}

void gather_review(struct gather *gather)
{
    hwloc_bitmap_t living = xcheck(hwloc_bitmap_alloc());
    struct operation *operation;

    for (size_t i = 0; (operation = queue_at(&gather->operations, i));) {
        hwloc_bitmap_zero(living);
        gather->locate(gather->context, operation->members, living);
        hwloc_bitmap_and(operation->missing, operation->missing, living);
        i += !proceed(gather, operation);
    }
    hwloc_bitmap_free(living);
}
