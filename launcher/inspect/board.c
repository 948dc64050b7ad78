#include "launcher/inspect/board.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/size.h"
#include "base/wire.h"
#include "launcher/inspect/answer.h"
#include "launcher/pool/commands/listing.h"

enum {
    WORDS_AROUND_RANKS = 26
};

static const struct column node_columns[] = {
    {"NODE", "host"},
    {"RANKS", "ranks", CELL_NUMBER},
    {"CPU%", "cpu_percent", CELL_NUMBER},
    {"MEMORY", "memory_bytes", CELL_BYTES},
    {"PINNED/LIMIT", "pinned_bytes", CELL_BYTES, "pinned_limit_bytes"},
    {"WATTS", "watts", CELL_NUMBER},
    {"RDMA IN/OUT", "rdma_received_bytes_per_second", CELL_BYTES, "rdma_sent_bytes_per_second"},
    {"IP IN/OUT", "ip_received_bytes_per_second", CELL_BYTES, "ip_sent_bytes_per_second"},
    {0},
};

static const struct column rank_columns[] = {
    {"RANK", "rank", CELL_NUMBER},
    {"NODE", "host"},
    {"PID", "pid", CELL_NUMBER},
    {"STATE", "state"},
    {"CPU%", "cpu_percent", CELL_NUMBER},
    {"MEMORY", "memory_bytes", CELL_BYTES},
    {"PINNED/LIMIT", "pinned_bytes", CELL_BYTES, "pinned_limit_bytes"},
    {"CORES", "cores"},
    {"PROGRAM", "program"},
    {0},
};

/* "1.5 GiB" becomes "1.5G", so that a node fits in 80 columns. */
static char *format(enum cell_kind kind, const json_t *value)
{
    char *text = cell_format(kind, value);
    char *space = kind == CELL_BYTES ? strchr(text, ' ') : NULL;

    if (space) {
        space[0] = space[1];
        space[1] = '\0';
    }
    return text;
}

static void add_cell(const struct column *column, const json_t *row, struct strv *cells)
{
    char *part = format(column->kind, json_object_get(row, column->key));
    char *whole = column->whole ? format(column->kind, json_object_get(row, column->whole)) : NULL;

    strv_addf(cells, "%s%s%s", part, whole ? "/" : "", whole ? whole : "");
    free(whole);
    free(part);
}

struct entry {
    int64_t key;
    size_t index;
};

static int compare_entries(const void *a, const void *b)
{
    const struct entry *left = a;
    const struct entry *right = b;

    if (left->key != right->key)
        return left->key < right->key ? -1 : 1;
    return left->index < right->index ? -1 : 1;
}

static struct entry *sort_rows(const json_t *rows, enum board_order order)
{
    struct entry *entries = xcalloc(json_array_size(rows), sizeof *entries);
    int sign = order == BOARD_BY_NUMBER ? 0 : order == BOARD_LEAST_CPU ? 1 : -1;
    const char *key = order == BOARD_MOST_MEMORY ? "memory_bytes" : "cpu_percent";

    for (size_t i = 0; i < json_array_size(rows); i++)
        entries[i] = (struct entry){sign * wire_int64(json_array_get(rows, i), key), i};
    qsort(entries, json_array_size(rows), sizeof *entries, compare_entries);
    return entries;
}

static void draw_table(const struct column *columns, const json_t *rows, enum board_order order,
                       struct strv *lines)
{
    struct entry *entries = sort_rows(rows, order);
    int widths[LENGTH(rank_columns) + LENGTH(node_columns)] = {0};
    struct strv cells = {0};
    struct buffer line = {0};
    size_t count = 0;

    for (; columns[count].key; count++)
        strv_add(&cells, columns[count].heading);
    for (size_t i = 0; i < json_array_size(rows) * count; i++)
        add_cell(&columns[i % count], json_array_get(rows, entries[i / count].index), &cells);
    for (size_t i = 0, at = 0; i < cells.count; i++, at = at + 1 < count ? at + 1 : 0)
        widths[at] = MAX(widths[at], cell_width(cells.items[i]));
    for (size_t i = 0, at = 0; i < cells.count; i++, at = at + 1 < count ? at + 1 : 0) {
        buffer_printf(&line, "%s%*s", cells.items[i],
                      at + 1 < count ? widths[at] - cell_width(cells.items[i]) + 2 : 0, "");
        if (at + 1 == count)
            strv_adopt(lines, buffer_take(&line));
    }
    strv_release(&cells);
    free(entries);
}

static char *sum_up(const char *job, const json_t *view)
{
    const json_t *ranks = json_object_get(view, "ranks");
    size_t count = json_array_size(ranks);
    size_t nodes = json_array_size(json_object_get(view, "nodes"));
    int least = wire_int(json_array_get(ranks, 0), "cpu_percent");
    int most = 0;
    double sum = 0;
    int64_t bytes = 0;

    for (size_t i = 0; i < count; i++) {
        int percent = wire_int(json_array_get(ranks, i), "cpu_percent");

        least = MIN(least, percent);
        most = MAX(most, percent);
        sum += percent;
        bytes += wire_int64(json_array_get(ranks, i), "memory_bytes");
    }
    char *memory = size_format(bytes);
    char *line = xasprintf("job %s: %zu rank%s on %zu node%s, CPU %.0f%% (%d to %d), %s", job,
                           count, count == 1 ? "" : "s", nodes, nodes == 1 ? "" : "s",
                           count ? sum / (double)count : 0, least, most, memory);
    free(memory);
    return line;
}

static void add_remarks(const json_t *remarks, const char *key, size_t width, struct strv *lines)
{
    for (size_t i = 0; i < json_array_size(remarks); i++) {
        const json_t *remark = json_array_get(remarks, i);
        hwloc_bitmap_t set = answer_read_set(json_object_get(remark, "ranks"));
        char *text = cell_format(CELL_TEXT, json_object_get(remark, key));
        size_t used = strlen(text) + WORDS_AROUND_RANKS;
        char *ranks = answer_name_ranks(set, MAX(width, used + WORDS_AROUND_RANKS / 2) - used);

        strv_addf(lines, "%s: %s", text, ranks);
        free(ranks);
        free(text);
        hwloc_bitmap_free(set);
    }
}

struct board board_draw(const char *job, const json_t *view, enum board_order order, size_t width)
{
    struct board board = {0};

    strv_adopt(&board.summary, sum_up(job, view));
    add_remarks(json_object_get(view, "findings"), "text", width, &board.summary);
    add_remarks(json_object_get(view, "unread"), "why", width, &board.summary);
    draw_table(node_columns, json_object_get(view, "nodes"), order, &board.nodes);
    draw_table(rank_columns, json_object_get(view, "ranks"), order, &board.ranks);
    return board;
}

void board_release(struct board *board)
{
    strv_release(&board->summary);
    strv_release(&board->nodes);
    strv_release(&board->ranks);
}
