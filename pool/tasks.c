#include "pool/tasks.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"

struct range {
    int first;
    int count;
    int stride;
};

struct tasks {
    struct range *ranges; /* rising; those before `spent` are empty */
    size_t range_count;
    size_t spent;
    size_t count;
};

struct tasks *tasks_create(void)
{
    return xcalloc(1, sizeof(struct tasks));
}

static int index_at(const struct range *range, int place)
{
    return range->first + place * range->stride;
}

/* Indexes must not fall. */
static void append(struct tasks *tasks, int index)
{
    struct range *last = tasks->range_count ? &tasks->ranges[tasks->range_count - 1] : NULL;
    int gap = last ? index - index_at(last, last->count - 1) : -1;

    if (gap == 0)
        return;
    tasks->count++;
    if (last && (last->count == 1 || gap == last->stride)) {
        last->stride = gap;
        last->count++;
        return;
    }
    tasks->ranges = xextend(tasks->ranges, tasks->range_count, sizeof *tasks->ranges);
    tasks->ranges[tasks->range_count++] = (struct range){index, 1, 1};
}

/* Reads a number if the mark comes next; 0 stands for no mark. A bad number gives -1. */
static int read_number(const char **text, char mark, int absent)
{
    char *end;

    if (mark && **text != mark)
        return absent;
    *text += mark != 0;
    if (!isdigit((unsigned char)**text))
        return -1;
    long long value = strtoll(*text, &end, 10);
    *text = end;
    return value > INT_MAX ? -1 : (int)value;
}

/* Appends each index as an int. */
static int read_indexes(const char *text, struct buffer *indexes, int *at_once, struct error *error)
{
    const char *at = text;
    bool valid;

    do {
        int first = read_number(&at, 0, 0);
        int last = read_number(&at, '-', first);
        int stride = read_number(&at, ':', 1);

        valid = first >= 0 && last >= first && stride > 0;
        for (long long next = first; valid && next <= last; next += stride) {
            if (indexes->size == TASKS_MOST * sizeof(int))
                return error_set(error, "an array can have at most %d tasks", TASKS_MOST);
            buffer_append(indexes, &(int){(int)next}, sizeof(int));
        }
    } while (valid && *at == ',' && at++);
    *at_once = read_number(&at, '%', 0);
    if (!valid || *at_once < 0 || *at)
        return error_set(error, "'%.100s' is not an array, such as 0-99, 1,3,7 or 0-99:2%%4", text);
    return 0;
}

static int compare_indexes(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

struct tasks *tasks_parse(const char *text, int *at_once, struct error *error)
{
    struct buffer listed = {0};
    struct tasks *tasks = NULL;

    if (read_indexes(text, &listed, at_once ? at_once : &(int){0}, error) == 0) {
        int *indexes = (int *)listed.data;
        size_t count = listed.size / sizeof(int);

        tasks = tasks_create();
        if (count > 1 && strchr(text, ','))
            qsort(indexes, count, sizeof(int), compare_indexes);
        for (size_t i = 0; i < count; i++)
            append(tasks, indexes[i]);
    }
    buffer_release(&listed);
    return tasks;
}

void tasks_destroy(struct tasks *tasks)
{
    if (tasks)
        free(tasks->ranges);
    free(tasks);
}

char *tasks_format(const struct tasks *tasks)
{
    struct buffer text = {0};

    for (size_t i = tasks->spent; i < tasks->range_count; i++) {
        const struct range *range = &tasks->ranges[i];

        buffer_printf(&text, "%s%d", text.size ? "," : "", range->first);
        if (range->count > 1)
            buffer_printf(&text, range->count == 2 && range->stride > 1 ? ",%d" : "-%d",
                          index_at(range, range->count - 1));
        if (range->count > 2 && range->stride > 1)
            buffer_printf(&text, ":%d", range->stride);
    }
    return buffer_take(&text);
}

size_t tasks_count(const struct tasks *tasks)
{
    return tasks ? tasks->count : 0;
}

static int locate(const void *index, const void *item)
{
    const struct range *range = item;

    if (*(const int *)index < range->first)
        return -1;
    return *(const int *)index > index_at(range, range->count - 1);
}

bool tasks_contain(const struct tasks *tasks, int index)
{
    if (tasks_count(tasks) == 0)
        return false;
    const struct range *range = bsearch(&index, tasks->ranges + tasks->spent,
                                        tasks->range_count - tasks->spent, sizeof *range, locate);

    return range && (index - range->first) % range->stride == 0;
}

int tasks_first(const struct tasks *tasks)
{
    return tasks->ranges[tasks->spent].first;
}

int tasks_take_first(struct tasks *tasks)
{
    struct range *range = &tasks->ranges[tasks->spent];
    int index = range->first;

    tasks->count--;
    if (--range->count == 0)
        tasks->spent++;
    else
        range->first += range->stride;
    return index;
}

struct tasks *tasks_take(struct tasks *tasks, bool (*wants)(void *context, int index),
                         void *context)
{
    struct tasks *taken = tasks_create();
    struct tasks kept = {0};

    while (tasks->count > 0) {
        int index = tasks_take_first(tasks);

        append(wants(context, index) ? taken : &kept, index);
    }
    free(tasks->ranges);
    *tasks = kept;
    return taken;
}
