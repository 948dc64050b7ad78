#include "launcher/farm/list.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/shell.h"

/* A pipe that ends so soon after its first line is counted before any job starts. */
#define COUNTING_SECONDS 0.05

enum {
    READ_SIZE = 64 << 10,
    MOST_HELD = 16 << 20, /* bytes of a pipe that are read ahead */
    COST_OF_A_LINE = 40,
};

struct list {
    char *name;
    int fd;
    bool is_file;
    bool only_counts;
    bool ended;
    struct buffer partial;
    int number; /* of the last whole line */
    int found;
    int counted; /* in a first pass over a file */
    struct queue ready;
    size_t held;
    struct error trouble;
    struct ev_loop *loop;
    ev_io readable;
    void (*grown)(void *context);
    void *context;
};

static void add_line(struct list *list, const char *text, const char *end)
{
    if (list->number == INT_MAX) {
        error_set(&list->trouble, "%s has more than %d lines", list->name, INT_MAX);
        return;
    }
    list->number++;
    if (memchr(text, '\0', (size_t)(end - text))) {
        error_set(&list->trouble, "line %d of %s " FILE_NOT_TEXT, list->number, list->name);
        return;
    }
    text = shell_skip_space(text + file_measure_mark(text));
    while (text < end && end[-1] == '\r')
        end--;
    if (text == end || *text == '#')
        return;
    list->found++;
    if (list->only_counts)
        return;
    queue_push(&list->ready, farm_line_create(list->number, text, (size_t)(end - text)));
    list->held += (size_t)(end - text) + COST_OF_A_LINE;
}

static void read_more(struct list *list)
{
    struct buffer *partial = &list->partial;
    size_t searched = partial->size;
    ssize_t got = read(list->fd, buffer_reserve(partial, READ_SIZE), READ_SIZE);

    if (got < 0 && errno != EAGAIN && errno != EINTR)
        error_system(&list->trouble, "cannot read %s", list->name);
    buffer_commit(partial, got > 0 ? (size_t)got : 0);
    const char *start = partial->data;
    const char *limit = partial->data + partial->size;
    /* Lines end in CR where the whole list has no LF. */
    char line_end = got == 0 && list->number == 0 ? '\r' : '\n';
    for (const char *end = line_end == '\r' ? start : start + searched;
         !*list->trouble.text && (end = memchr(end, line_end, (size_t)(limit - end)));
         start = ++end)
        add_line(list, start, end);
    if (got == 0 && start < limit)
        add_line(list, start, limit);
    buffer_drop(partial, got == 0 ? partial->size : (size_t)(start - partial->data));
    if (partial->size > FILE_MAX_TEXT)
        error_set(&list->trouble, "line %d of %s is longer than %d MiB", list->number + 1,
                  list->name, FILE_MAX_TEXT >> 20);
    list->ended = got == 0 || *list->trouble.text;
}

static void count_file(struct list *list)
{
    off_t start = lseek(list->fd, 0, SEEK_CUR);

    for (list->only_counts = true; !list->ended;)
        read_more(list);
    list->counted = list->found;
    list->found = list->number = 0;
    list->only_counts = list->ended = false;
    lseek(list->fd, start, SEEK_SET);
}

static bool wants_more(const struct list *list)
{
    return !list->ended && list->held < MOST_HELD;
}

static void await_pipe(struct list *list)
{
    struct pollfd input = {list->fd, POLLIN};

    while (!list->ended && list->found == 0 && poll(&input, 1, -1) != 0)
        read_more(list);
    ev_tstamp deadline = ev_time() + COUNTING_SECONDS;
    for (int wait; wants_more(list) && (wait = (int)((deadline - ev_time()) * 1000)) > 0 &&
                   poll(&input, 1, wait) > 0;)
        read_more(list);
}

struct list *list_open(const char *path, struct error *error)
{
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
    struct stat status;

    if (fd < 0) {
        error_system(error, "cannot read %s", path ? path : "stdin");
        return NULL;
    }
    struct list *list = xmalloc(sizeof *list);
    *list = (struct list){xstrdup(path ? path : "stdin"), fd,
                          fstat(fd, &status) == 0 && S_ISREG(status.st_mode)};
    if (list->is_file)
        count_file(list);
    else
        await_pipe(list);
    if (!*list->trouble.text)
        return list;
    *error = list->trouble;
    list_close(list);
    return NULL;
}

void list_close(struct list *list)
{
    if (!list)
        return;
    if (list->loop)
        ev_io_stop(list->loop, &list->readable);
    while (list->ready.count > 0)
        free(queue_pop(&list->ready));
    queue_release(&list->ready);
    buffer_release(&list->partial);
    close(list->fd);
    free(list->name);
    free(list);
}

static void adjust_watcher(struct list *list)
{
    if (!list->loop)
        return;
    if (wants_more(list))
        ev_io_start(list->loop, &list->readable);
    else
        ev_io_stop(list->loop, &list->readable);
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct list *list = watcher->data;

    read_more(list);
    adjust_watcher(list);
    list->grown(list->context);
}

void list_watch(struct list *list, struct ev_loop *loop, void (*grown)(void *context),
                void *context)
{
    if (list->is_file)
        return;
    list->loop = loop;
    list->grown = grown;
    list->context = context;
    ev_io_init(&list->readable, on_readable, list->fd, EV_READ);
    list->readable.data = list;
    adjust_watcher(list);
}

const struct farm_line *list_peek(struct list *list)
{
    while (list->is_file && !list->ended && list->ready.count == 0)
        read_more(list);
    return queue_at(&list->ready, 0);
}

struct farm_line *list_take(struct list *list)
{
    if (!list_peek(list))
        return NULL;
    struct farm_line *line = queue_pop(&list->ready);
    list->held -= strlen(line->text) + COST_OF_A_LINE;
    adjust_watcher(list);
    return line;
}

bool list_is_exhausted(struct list *list)
{
    return !list_peek(list) && list->ended;
}

int list_count(const struct list *list)
{
    return list->ended ? list->found : MAX(list->found, list->counted);
}

bool list_is_counted(const struct list *list)
{
    return list->is_file || list->ended;
}

const char *list_trouble(const struct list *list)
{
    return *list->trouble.text ? list->trouble.text : NULL;
}
