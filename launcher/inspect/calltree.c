#include "launcher/inspect/calltree.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "launcher/inspect/answer.h"
#include "launcher/pool/commands/cell.h"
#include "topo/indexes.h"

struct call {
    char *frame;
    hwloc_bitmap_t ranks;
    struct call *callees;
    size_t count;
};

static void add_path(struct call *call, const char *path, hwloc_const_bitmap_t ranks)
{
    struct strv frames = {0};

    strv_split(&frames, path, "\n");
    for (size_t i = 0; i < frames.count; i++) {
        size_t at = 0;

        while (at < call->count && strcmp(call->callees[at].frame, frames.items[i]) != 0)
            at++;
        if (at == call->count) {
            call->callees = xextend(call->callees, call->count++, sizeof *call);
            call->callees[at] = (struct call){xstrdup(frames.items[i]), answer_read_set(NULL)};
        }
        call = &call->callees[at];
        hwloc_bitmap_or(call->ranks, call->ranks, ranks);
    }
    strv_release(&frames);
}

/* NOLINTNEXTLINE(misc-no-recursion): a stack's depth is limited where it is read */
static void release(struct call *call)
{
    for (size_t i = 0; i < call->count; i++)
        release(&call->callees[i]);
    free(call->callees);
    free(call->frame);
    hwloc_bitmap_free(call->ranks);
}

static int compare_calls(const void *a, const void *b)
{
    const struct call *left = a;
    const struct call *right = b;
    int order = hwloc_bitmap_weight(right->ranks) - hwloc_bitmap_weight(left->ranks);

    order = order ? order : hwloc_bitmap_compare_first(left->ranks, right->ranks);
    return order ? order : strcmp(left->frame, right->frame);
}

static json_t *read_frame(const char *frame)
{
    const char *place = strchrnul(frame, '\t');
    const char *colon = strrchr(place, ':');
    json_t *parts = json_pack("{ss%}", "function", frame, (size_t)(place - frame));

    place += *place != '\0';
    if (colon && isdigit((unsigned char)colon[1]))
        json_object_update_new(parts, json_pack("{ss% si}", "file", place, (size_t)(colon - place),
                                                "line", (int)strtol(colon + 1, NULL, 10)));
    else if (*place)
        json_object_set_new(parts, "object", json_string(place));
    return parts;
}

static char *draw_call(const struct call *call, const char *margin, bool names_ranks)
{
    const char *place = strchrnul(call->frame, '\t');
    json_t *parts = read_frame(call->frame);
    char *ranks = indexes_format(call->ranks);
    struct buffer line = {0};

    buffer_printf(&line, "%s%.*s", margin, (int)(place - call->frame), call->frame);
    if (*place && place[1])
        buffer_printf(&line, " %s %s", json_object_get(parts, "line") ? "at" : "in", place + 1);
    if (names_ranks)
        buffer_printf(&line, "  [%s]", ranks);
    char *tame = cell_tame(line.data);
    buffer_release(&line);
    free(ranks);
    json_decref(parts);
    return tame;
}

static bool runs_on(const struct call *call)
{
    return call->count == 1 && hwloc_bitmap_isequal(call->ranks, call->callees->ranks);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void draw_callees(struct call *caller, const char *margin, struct strv *lines)
{
    if (caller->count > 1)
        qsort(caller->callees, caller->count, sizeof *caller, compare_calls);
    for (size_t i = 0; i < caller->count; i++) {
        struct call *call = &caller->callees[i];
        bool forks = caller->frame || caller->count > 1;
        bool is_last = i + 1 == caller->count;
        char *first = xasprintf("%s%s", margin, !forks ? "" : is_last ? "`- " : "|- ");
        char *rest = xasprintf("%s%s", margin, !forks ? "" : is_last ? "   " : "|  ");

        strv_adopt(lines, draw_call(call, first, true));
        while (runs_on(call)) {
            call = call->callees;
            strv_adopt(lines, draw_call(call, rest, call->count == 0));
        }
        draw_callees(call, rest, lines);
        free(rest);
        free(first);
    }
}

void calltree_draw(json_t *stacks, struct strv *lines)
{
    struct call root = {0};
    const char *path;
    json_t *value;

    json_object_foreach (stacks, path, value) {
        hwloc_bitmap_t ranks = answer_read_set(value);

        add_path(&root, path, ranks);
        hwloc_bitmap_free(ranks);
    }
    draw_callees(&root, "", lines);
    release(&root);
}

json_t *calltree_list(json_t *stacks)
{
    struct call *all = xcalloc(json_object_size(stacks), sizeof *all);
    json_t *list = json_array();
    size_t count = 0;
    const char *path;
    json_t *value;

    json_object_foreach (stacks, path, value) {
        all[count++] = (struct call){xstrdup(path), answer_read_set(value)};
    }
    qsort(all, count, sizeof *all, compare_calls);
    for (size_t i = 0; i < count; i++) {
        struct strv lines = {0};
        json_t *frames = json_array();

        strv_split(&lines, all[i].frame, "\n");
        for (size_t at = 0; at < lines.count; at++)
            json_array_append_new(frames, read_frame(lines.items[at]));
        json_array_append_new(list, json_pack("{so si so}", "ranks", answer_write_set(all[i].ranks),
                                              "count", hwloc_bitmap_weight(all[i].ranks), "frames",
                                              frames));
        strv_release(&lines);
        release(&all[i]);
    }
    free(all);
    return list;
}
