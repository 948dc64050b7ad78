#include "launcher/job/fold.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/hostrange.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/wire.h"

#define PATIENCE_SECONDS 1.0 /* for the next rank to write the same */
#define LONGEST_WAIT_SECONDS 10.0

enum {
    MOST_HELD = 128 << 20,
    TEXT_OVERHEAD = 640,
    SHARE_OVERHEAD = 64
};

/* The waiting lines that are alike. A rank shares them in turn, each once. */
struct text {
    char *key; /* the descriptor as a byte, then the text */
    size_t size;
    struct queue lines;
    int64_t gone;  /* how many came before those */
    json_t *turns; /* by rank: how many of all those it is past */
};

struct line {
    struct text *text;
    double since;
    double due;
    size_t shares;
    int *ranks; /* those for which it has not been printed */
    size_t rank_count;
};

/* One rank's stdout or stderr. The two come through separate pipes, in no order between them. */
struct writer {
    struct queue lines;       /* in its own order */
    struct buffer unfinished; /* a key */
};

struct fold {
    struct ev_loop *loop;
    fold_emit_fn *emit;
    void *context;
    struct queue lines;     /* in the order of their arrival */
    struct writer *writers; /* two for each rank */
    size_t ranks;
    json_t *texts; /* their addresses, by key */
    size_t held;
    struct buffer printed;
    ev_timer patience;
};

static int compare_ranks(const void *one, const void *other)
{
    return *(const int *)one - *(const int *)other;
}

static struct writer *writer_of(const struct fold *fold, int rank, char fd)
{
    return &fold->writers[2 * (size_t)rank + (fd == STDERR_FILENO)];
}

static struct queue *lines_of(const struct fold *fold, int rank, const struct line *line)
{
    return &writer_of(fold, rank, line->text->key[0])->lines;
}

/* Prints it for the ranks that have nothing before it. */
static void print_where_due(struct fold *fold, struct line *line)
{
    size_t left = line->rank_count;

    for (size_t i = left; i-- > 0;) {
        int rank = line->ranks[i];

        if (queue_at(lines_of(fold, rank, line), 0) != line)
            continue;
        queue_pop(lines_of(fold, rank, line));
        line->ranks[i] = line->ranks[--left];
        line->ranks[left] = rank;
    }
    qsort(line->ranks + left, line->rank_count - left, sizeof *line->ranks, compare_ranks);
    buffer_drop(&fold->printed, fold->printed.size);
    hostrange_print_numbers(&fold->printed, line->ranks + left, line->rank_count - left);
    buffer_append(&fold->printed, ": ", 2);
    buffer_append(&fold->printed, line->text->key + 1, line->text->size - 1);
    buffer_append(&fold->printed, "\n", 1);
    line->rank_count = left;
    fold->emit(fold->context, line->text->key[0], fold->printed.data, fold->printed.size);
}

static void forget_first(struct fold *fold)
{
    struct line *line = queue_pop(&fold->lines);
    struct text *text = line->text;

    fold->held -= line->shares * SHARE_OVERHEAD;
    free(line->ranks);
    free(queue_pop(&text->lines));
    text->gone++;
    if (text->lines.count > 0)
        return;
    fold->held -= 2 * text->size + TEXT_OVERHEAD;
    json_object_deln(fold->texts, text->key, text->size);
    json_decref(text->turns);
    queue_release(&text->lines);
    free(text->key);
    free(text);
}

static void pass_first(struct fold *fold)
{
    struct line *line = queue_at(&fold->lines, 0);

    for (size_t i = 0; i < line->rank_count; i++)
        for (struct line *ahead;
             (ahead = queue_at(lines_of(fold, line->ranks[i], line), 0)) != line;)
            print_where_due(fold, ahead);
    if (line->rank_count > 0)
        print_where_due(fold, line);
    forget_first(fold);
}

static void pass_ripe(struct fold *fold)
{
    const struct line *first;

    while ((first = queue_at(&fold->lines, 0)) &&
           (first->shares == fold->ranks || first->rank_count == 0 || fold->held > MOST_HELD ||
            ev_now(fold->loop) >= first->due))
        pass_first(fold);
    if (first && !ev_is_active(&fold->patience)) {
        ev_timer_set(&fold->patience, first->due - ev_now(fold->loop), 0);
        ev_timer_start(fold->loop, &fold->patience);
    }
}

static void on_patience(struct ev_loop *loop, ev_timer *watcher, int events)
{
    pass_ripe(watcher->data);
}

static struct text *find_text(struct fold *fold, const struct buffer *key)
{
    struct text *text = (struct text *)(intptr_t)json_integer_value(
        json_object_getn(fold->texts, key->data, key->size));

    if (text)
        return text;
    text = xmalloc(sizeof *text);
    *text = (struct text){memcpy(xmalloc(key->size), key->data, key->size), key->size,
                          .turns = json_object()};
    json_object_setn_new_nocheck(fold->texts, key->data, key->size, json_integer((intptr_t)text));
    fold->held += 2 * text->size + TEXT_OVERHEAD;
    return text;
}

static struct line *take_turn(struct fold *fold, struct text *text, int rank)
{
    int64_t turn = json_integer_value(json_object_getn(text->turns, (char *)&rank, sizeof rank));

    turn = MAX(turn, text->gone);
    json_object_setn_new_nocheck(text->turns, (char *)&rank, sizeof rank, json_integer(turn + 1));
    struct line *line = queue_at(&text->lines, (size_t)(turn - text->gone));
    if (line)
        return line;
    line = xmalloc(sizeof *line);
    *line = (struct line){text, ev_now(fold->loop)};
    queue_push(&text->lines, line);
    queue_push(&fold->lines, line);
    return line;
}

static void make_room(struct fold *fold, int ranks)
{
    for (; fold->ranks < (size_t)ranks; fold->ranks++)
        for (size_t i = 0; i < 2; i++)
            fold->writers = xextend(fold->writers, 2 * fold->ranks + i, sizeof *fold->writers);
}

static void end_line(struct fold *fold, int rank, struct buffer *key)
{
    struct line *line = take_turn(fold, find_text(fold, key), rank);

    line->due = MIN(ev_now(fold->loop) + PATIENCE_SECONDS, line->since + LONGEST_WAIT_SECONDS);
    queue_push(lines_of(fold, rank, line), line);
    line->ranks = xextend(line->ranks, line->rank_count, sizeof *line->ranks);
    line->ranks[line->rank_count++] = rank;
    line->shares++;
    fold->held += SHARE_OVERHEAD;
    buffer_drop(key, key->size);
    pass_ripe(fold);
}

void fold_receive(struct fold *fold, struct frame *frame)
{
    int rank = wire_int(frame_body(frame), "task");
    char fd = (char)wire_int(frame_body(frame), "fd");
    const char *end = frame_data(frame) + frame_data_size(frame);

    make_room(fold, rank + 1); /* spawned ranks are numbered past the first world's */
    struct buffer *key = &writer_of(fold, rank, fd)->unfinished;
    for (const char *at = frame_data(frame), *newline; at < end; at = newline ? newline + 1 : end) {
        newline = memchr(at, '\n', (size_t)(end - at));
        buffer_append(key, &fd, key->size == 0);
        buffer_append(key, at, (size_t)((newline ? newline : end) - at));
        if (newline)
            end_line(fold, rank, key);
    }
    if (key->size > MOST_HELD || (key->size > 0 && wire_bool(frame_body(frame), "last")))
        end_line(fold, rank, key);
    if (key->size == 0)
        buffer_release(key);
}

void fold_flush(struct fold *fold)
{
    for (size_t i = 0; fold && i < 2 * fold->ranks; i++)
        if (fold->writers[i].unfinished.size > 0)
            end_line(fold, (int)(i / 2), &fold->writers[i].unfinished);
    while (fold && fold->lines.count > 0)
        pass_first(fold);
}

struct fold *fold_create(struct ev_loop *loop, int ranks, fold_emit_fn *emit, void *context)
{
    struct fold *fold = xmalloc(sizeof *fold);

    *fold = (struct fold){loop, emit, context, .texts = json_object()};
    make_room(fold, ranks);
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
        forget_first(fold);
    for (size_t i = 0; i < 2 * fold->ranks; i++) {
        queue_release(&fold->writers[i].lines);
        buffer_release(&fold->writers[i].unfinished);
    }
    queue_release(&fold->lines);
    json_decref(fold->texts);
    buffer_release(&fold->printed);
    free(fold->writers);
    free(fold);
}
