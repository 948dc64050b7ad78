#include "launcher/farm/printer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/job/sink.h"

#define ERASE "\r\033[K"

enum {
    OUT,
    ERR,
    STREAMS,
    USUAL_COLUMNS = 80
};

/* A job's output, or a message, which has no line. */
struct item {
    struct hand *hand;
    struct farm_line *line;
    struct frame *report;
    int64_t left[STREAMS];
    struct frame *piece; /* the bytes at hand, or NULL */
    size_t used;
    bool is_fetching;
    bool is_cut;
};

struct printer {
    struct printer_owner owner;
    struct sink *sinks[STREAMS];
    bool has_failed;
    bool is_abandoned;
    struct queue items;

    bool has_terminal;
    bool shares_screen[STREAMS]; /* or may, through a pipe */
    bool is_mid_line;
    bool is_shown;
    char *progress; /* that is yet to be drawn */
};

struct printer *printer_create(struct ev_loop *loop, struct printer_owner owner)
{
    struct printer *printer = xmalloc(sizeof *printer);
    const char *terminal = getenv("TERM");
    struct stat out = {0};

    fstat(STDOUT_FILENO, &out);
    *printer = (struct printer){owner,
                                {sink_create(loop, STDOUT_FILENO, owner.changed, owner.context),
                                 sink_create(loop, STDERR_FILENO, owner.changed, owner.context)},
                                .has_terminal = isatty(STDERR_FILENO) &&
                                                !(terminal && strcmp(terminal, "dumb") == 0)};
    printer->shares_screen[OUT] =
        printer->has_terminal && (isatty(STDOUT_FILENO) || S_ISFIFO(out.st_mode));
    printer->shares_screen[ERR] = true;
    return printer;
}

static void free_item(struct item *item)
{
    frame_unref(item->piece);
    frame_unref(item->report);
    free(item->line);
    free(item);
}

void printer_destroy(struct printer *printer)
{
    if (!printer)
        return;
    while (printer->items.count > 0)
        free_item(queue_pop(&printer->items));
    queue_release(&printer->items);
    sink_destroy(printer->sinks[OUT]);
    sink_destroy(printer->sinks[ERR]);
    free(printer->progress);
    free(printer);
}

static void add_item(struct printer *printer, struct item item)
{
    struct item *kept = xmalloc(sizeof *kept);

    *kept = item;
    queue_push(&printer->items, kept);
    printer->owner.changed(printer->owner.context);
}

void printer_add(struct printer *printer, struct hand *hand, struct farm_line *line,
                 struct frame *report)
{
    const json_t *body = frame_body(report);

    add_item(printer, (struct item){hand,
                                    line,
                                    frame_ref(report),
                                    {wire_int64(body, "out"), wire_int64(body, "err")},
                                    frame_ref(report)});
}

void printer_take_piece(struct printer *printer, struct frame *piece)
{
    struct item *item = queue_at(&printer->items, 0);

    if (!item || !item->is_fetching || item->line->number != frame_from(piece))
        return;
    frame_unref(item->piece);
    item->piece = frame_ref(piece);
    item->used = 0;
    item->is_fetching = false;
    item->is_cut = frame_data_size(piece) == 0;
}

void printer_say(struct printer *printer, const char *text)
{
    add_item(printer, (struct item){.left[ERR] = (int64_t)strlen(text),
                                    .piece = frame_create(0, 0, 0, NULL, text, strlen(text))});
}

bool printer_has_terminal(const struct printer *printer)
{
    return printer->has_terminal;
}

void printer_show(struct printer *printer, const char *text)
{
    struct winsize window = {0};

    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    free(printer->progress);
    printer->progress = xstrndup(text, (window.ws_col ? window.ws_col : USUAL_COLUMNS) - 1U);
    printer->owner.changed(printer->owner.context);
}

static void put(const struct printer *printer, const char *text)
{
    sink_write(printer->sinks[ERR], text, strlen(text));
}

/* It would wipe out a job's unfinished line, or the prompt when the farm is in the background. */
static void draw_progress(struct printer *printer)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);

    if (!printer->is_mid_line && (foreground < 0 || foreground == getpgrp())) {
        char *text = xasprintf(ERASE "%s", printer->progress);

        put(printer, text);
        printer->is_shown = true;
        free(text);
    }
    free(printer->progress);
    printer->progress = NULL;
}

static void write_some(struct printer *printer, struct item *item, int stream)
{
    const char *bytes = frame_data(item->piece) + item->used;
    size_t size = MIN(frame_data_size(item->piece) - item->used, (size_t)item->left[stream]);

    if (printer->is_shown && printer->shares_screen[stream]) {
        put(printer, ERASE);
        printer->is_shown = false;
    } else if (!item->line && printer->is_mid_line) {
        put(printer, "\n");
        printer->is_mid_line = false;
    } else {
        sink_write(printer->sinks[stream], bytes, size);
        item->used += size;
        item->left[stream] -= (int64_t)size;
        if (printer->shares_screen[stream])
            printer->is_mid_line = bytes[size - 1] != '\n';
    }
}

static void check_sinks(struct printer *printer)
{
    for (int stream = OUT; stream < STREAMS && !printer->has_failed; stream++) {
        int cause = sink_failure(printer->sinks[stream]);

        if ((printer->has_failed = cause != 0))
            printer->owner.failed(printer->owner.context, stream == OUT ? "stdout" : "stderr",
                                  cause);
    }
}

/* Makes at most one write, and returns false when the item waits for its worker. */
static bool step(struct printer *printer, struct item *item)
{
    int stream = item->left[OUT] > 0 ? OUT : ERR;
    bool needs_more =
        item->line && item->left[stream] > 0 && item->used == frame_data_size(item->piece);

    if (item->line && (printer->has_failed || printer->is_abandoned ||
                       (needs_more && !hand_state(item->hand)->is_up)))
        item->is_cut = true;
    if (item->is_cut || item->left[stream] <= 0) {
        queue_pop(&printer->items);
        if (item->line)
            printer->owner.printed(printer->owner.context, item->line, item->report, !item->is_cut);
        item->line = NULL;
        free_item(item);
        return true;
    }
    if (!needs_more)
        write_some(printer, item, stream);
    else if (!item->is_fetching)
        hand_fetch(item->hand, item->line->number);
    item->is_fetching = needs_more;
    return !needs_more;
}

void printer_abandon(struct printer *printer)
{
    printer->is_abandoned = true;
}

static bool is_writing(const struct printer *printer)
{
    return sink_backlog(printer->sinks[ERR]) > 0 ||
           (!printer->is_abandoned && sink_backlog(printer->sinks[OUT]) > 0);
}

/* Each write ends before the next begins, since both streams may lead to one place. */
void printer_advance(struct printer *printer)
{
    while (!is_writing(printer)) {
        check_sinks(printer);
        struct item *item = queue_at(&printer->items, 0);

        if (printer->progress)
            draw_progress(printer);
        else if (!item || !step(printer, item))
            return;
    }
}

size_t printer_backlog(const struct printer *printer)
{
    return printer->items.count + is_writing(printer);
}
