#include "launcher/job/fold.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/hostrange.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/protocol.h"

#define PATIENCE_SECONDS 1.0

enum {
    MOST_HELD = 32 << 20,
    LINE_OVERHEAD = 256
};

struct line {
    int64_t number; /* from 1, in the order of arrival */
    double since;
    struct queue *alike; /* the waiting lines with this text, in order */
    char *key;           /* the descriptor as a byte, then the text */
    size_t size;
    int *ranks;
    size_t rank_count;
    int parked; /* ranks whose latest line this is */
};

struct fold {
    struct ev_loop *loop;
    fold_emit_fn *emit;
    void *context;
    struct queue lines;
    int64_t emitted;
    json_t *by_key;  /* the addresses of the queues of alike lines */
    int64_t *latest; /* by rank: the number of its latest line */
    size_t ranks;
    size_t behind; /* ranks that have no waiting line, and so may yet share the first */
    size_t held;
    struct buffer key; /* of the line that is being read */
    struct buffer text;
    ev_timer patience;
};

static int compare_ranks(const void *one, const void *other)
{
    return *(const int *)one - *(const int *)other;
}

static void forget(struct fold *fold, struct line *line)
{
    queue_pop(line->alike);
    if (line->alike->count == 0) {
        json_object_deln(fold->by_key, line->key, line->size);
        queue_release(line->alike);
        free(line->alike);
    }
    free(line->ranks);
    free(line->key);
    free(line);
}

static void pass_first(struct fold *fold)
{
    struct line *line = queue_pop(&fold->lines);

    qsort(line->ranks, line->rank_count, sizeof *line->ranks, compare_ranks);
    buffer_drop(&fold->text, fold->text.size);
    hostrange_print_numbers(&fold->text, line->ranks, line->rank_count);
    buffer_append(&fold->text, ": ", 2);
    buffer_append(&fold->text, line->key + 1, line->size - 1);
    buffer_append(&fold->text, "\n", 1);
    fold->emit(fold->context, line->key[0], fold->text.data, fold->text.size);
    fold->emitted++;
    fold->behind += (size_t)line->parked;
    fold->held -= 2 * line->size + LINE_OVERHEAD + line->rank_count * sizeof *line->ranks;
    forget(fold, line);
}

static void pass_ripe(struct fold *fold)
{
    const struct line *first;

    while ((first = queue_at(&fold->lines, 0)) &&
           (fold->behind == 0 || fold->held > MOST_HELD ||
            ev_now(fold->loop) >= first->since + PATIENCE_SECONDS))
        pass_first(fold);
    if (first && !ev_is_active(&fold->patience)) {
        ev_timer_set(&fold->patience, first->since + PATIENCE_SECONDS - ev_now(fold->loop), 0);
        ev_timer_start(fold->loop, &fold->patience);
    }
}

static void on_patience(struct ev_loop *loop, ev_timer *watcher, int events)
{
    pass_ripe(watcher->data);
}

static struct line *first_after(const struct queue *alike, int64_t number)
{
    size_t low = 0;

    for (size_t high = alike->count; low < high;) {
        size_t middle = (low + high) / 2;

        if (((const struct line *)queue_at(alike, middle))->number > number)
            high = middle;
        else
            low = middle + 1;
    }
    return queue_at(alike, low);
}

/* The line with the present key that a rank can share without a change to its own order. */
static struct line *find_or_add(struct fold *fold, int64_t latest)
{
    const struct buffer *key = &fold->key;
    struct queue *alike = (struct queue *)(intptr_t)json_integer_value(
        json_object_getn(fold->by_key, key->data, key->size));
    struct line *line = alike ? first_after(alike, latest) : NULL;

    if (line)
        return line;
    if (!alike) {
        alike = xcalloc(1, sizeof *alike);
        json_object_setn_new_nocheck(fold->by_key, key->data, key->size,
                                     json_integer((intptr_t)alike));
    }
    line = xmalloc(sizeof *line);
    *line = (struct line){fold->emitted + (int64_t)fold->lines.count + 1, ev_now(fold->loop), alike,
                          memcpy(xmalloc(key->size), key->data, key->size), key->size};
    queue_push(alike, line);
    queue_push(&fold->lines, line);
    fold->held += 2 * line->size + LINE_OVERHEAD;
    return line;
}

static void end_line(struct fold *fold, size_t rank)
{
    /* Spawned ranks are numbered past the first world's. */
    for (; fold->ranks <= rank; fold->behind++)
        fold->latest = xextend(fold->latest, fold->ranks++, sizeof *fold->latest);
    int64_t latest = fold->latest[rank];
    struct line *line = find_or_add(fold, latest);

    if (latest > fold->emitted)
        ((struct line *)queue_at(&fold->lines, (size_t)(latest - fold->emitted - 1)))->parked--;
    else
        fold->behind--;
    fold->latest[rank] = line->number;
    line->parked++;
    line->ranks = xextend(line->ranks, line->rank_count, sizeof *line->ranks);
    line->ranks[line->rank_count++] = (int)rank;
    fold->held += sizeof *line->ranks;
    buffer_drop(&fold->key, fold->key.size);
    pass_ripe(fold);
}

void fold_receive(struct fold *fold, struct frame *frame)
{
    size_t rank = (size_t)wire_int(frame_body(frame), "task");
    char fd = (char)wire_int(frame_body(frame), "fd");
    const char *end = frame_data(frame) + frame_data_size(frame);

    for (const char *at = frame_data(frame), *newline; at < end; at = newline ? newline + 1 : end) {
        newline = memchr(at, '\n', (size_t)(end - at));
        buffer_append(&fold->key, &fd, fold->key.size == 0);
        buffer_append(&fold->key, at, (size_t)((newline ? newline : end) - at));
        if (newline)
            end_line(fold, rank);
    }
    if (fold->key.size > 0 && frame_type(frame) != MESSAGE_OUTPUT_PART)
        end_line(fold, rank);
}

void fold_flush(struct fold *fold)
{
    while (fold && fold->lines.count > 0)
        pass_first(fold);
}

struct fold *fold_create(struct ev_loop *loop, int ranks, fold_emit_fn *emit, void *context)
{
    struct fold *fold = xmalloc(sizeof *fold);

    *fold = (struct fold){loop, emit, context, .by_key = json_object()};
    for (; fold->ranks < (size_t)ranks; fold->behind++)
        fold->latest = xextend(fold->latest, fold->ranks++, sizeof *fold->latest);
    ev_init(&fold->patience, on_patience);
    fold->patience.data = fold;
    return fold;
}

void fold_destroy(struct fold *fold)
{
    if (!fold)
        return;
    ev_timer_stop(fold->loop, &fold->patience);
    while (fold->lines.count > 0)
        forget(fold, queue_pop(&fold->lines));
    queue_release(&fold->lines);
    json_decref(fold->by_key);
    buffer_release(&fold->key);
    buffer_release(&fold->text);
    free(fold->latest);
    free(fold);
}
