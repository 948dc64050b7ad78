/* muster top */

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/quantity.h"
#include "launcher/commands/commands.h"
#include "launcher/inspect/board.h"
#include "launcher/inspect/gauge.h"
#include "launcher/inspect/screen.h"
#include "launcher/pool/commands/client.h"
#include "launcher/pool/commands/listing.h"

#define PATIENCE 3.0
#define FIRST_PERIOD 0.5
#define SHORTEST_PERIOD 0.1

static const int signals[] = {SIGWINCH, SIGINT, SIGTERM, SIGHUP};

struct top_options {
    double period;
    bool once;
    enum listing_form form;
};

struct top {
    struct launch *launch;
    json_t *view;
    const char *trouble; /* why the view is stale, or NULL */
    enum board_order order;
    bool shows_only_nodes;
    int first; /* row of the table that scrolls */
    int page;
    bool quits;
    ev_io keys;
    ev_signal signals[LENGTH(signals)];
};

static int set_period(void *target, const char *value, struct error *error)
{
    double *period = &((struct top_options *)target)->period;

    if (quantity_parse_seconds(value, period, error) < 0)
        return -1;
    return *period >= SHORTEST_PERIOD ? 0 : error_set(error, "the least is %g", SHORTEST_PERIOD);
}

OPTION_SWITCH(set_once, top_options, once, true)

static const struct option_row rows[] = {
    {"interval", 'd', "SECONDS", "the time between looks (2)", set_period},
    {"once", 0, NULL, "print one view as text, as it does without a terminal", set_once},
    {0},
};

static const struct option_table table = {
    "muster top [OPTIONS] [JOB]",
    "Shows what a job's nodes and ranks use, and points out ranks that are idle, share cores\n"
    "or lag behind.",
};

/* Returns the next free row. */
static int put_table(const struct strv *lines, int first, int row, int height)
{
    screen_put(row++, SCREEN_REVERSE, lines->items[0]);
    for (int i = first + 1; i < first + height && i < (int)lines->count; i++)
        screen_put(row++, SCREEN_PLAIN, lines->items[i]);
    return row;
}

static void put_footer(const struct top *top, int row, int total)
{
    static const char *const orders[] = {"number", "least CPU", "most CPU", "most memory"};
    char *text = xasprintf("%d-%d of %d by %s | s sort, n %s, arrows scroll, q quit",
                           MIN(top->first + 1, total), MIN(top->first + top->page, total), total,
                           orders[top->order], top->shows_only_nodes ? "ranks" : "nodes");

    screen_put(row, SCREEN_BOLD, top->trouble ? top->trouble : text);
    free(text);
}

/* What looks wrong, and then the nodes, get a third of the screen each at most. */
static void draw(struct top *top)
{
    int height;
    int width;
    int row = 0;

    screen_clear(&height, &width);
    struct board board = board_draw(launch_id(top->launch), top->view, top->order, (size_t)width);
    const struct strv *scrolling = top->shows_only_nodes ? &board.nodes : &board.ranks;
    int total = (int)scrolling->count - 1;
    for (; row < (int)board.summary.count && row <= height / 3; row++)
        screen_put(row, row ? SCREEN_BOLD : SCREEN_PLAIN, board.summary.items[row]);
    if (!top->shows_only_nodes)
        row = put_table(&board.nodes, 0, row + 1, height / 4 + 1);
    top->page = MAX(height - row - 3, 1);
    top->first = MAX(MIN(top->first, total - top->page), 0);
    put_table(scrolling, top->first, row + 1, top->page + 1);
    put_footer(top, height - 1, total);
    screen_show();
    board_release(&board);
}

static void quit(struct top *top)
{
    top->quits = true;
    launch_stop_waiting(top->launch);
}

static void take_key(struct top *top, int key)
{
    if (key == 'q')
        quit(top);
    top->order = (top->order + (key == 's')) % BOARD_ORDERS;
    top->shows_only_nodes ^= key == 'n';
    if (key == 's' || key == 'n' || key == SCREEN_HOME)
        top->first = 0;
    else if (key == SCREEN_END)
        top->first = INT_MAX / 2;
    else if (key == SCREEN_UP || key == SCREEN_DOWN)
        top->first += key == SCREEN_UP ? -1 : 1;
    else if (key == SCREEN_PAGE_UP || key == SCREEN_PAGE_DOWN || key == ' ')
        top->first += key == SCREEN_PAGE_UP ? -top->page : top->page;
}

static void on_keys(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct top *top = watcher->data;

    if (poll(&(struct pollfd){watcher->fd, 0}, 1, 0) > 0) /* the terminal has hung up */
        quit(top);
    for (int key; (key = screen_read_key()) != SCREEN_NO_KEY;)
        take_key(top, key);
    draw(top);
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    if (watcher->signum == SIGWINCH)
        draw(watcher->data);
    else
        quit(watcher->data);
}

static void refresh_until_the_end(struct top *top, json_t **answer, double period)
{
    struct error error;

    while (!top->quits && !launch_has_ended(top->launch)) {
        draw(top);
        frame_unref(launch_receive(top->launch, ev_time() + period, &(struct error){0}));
        json_t *view = gauge_read(top->launch, answer, 0, &error);
        top->trouble = view ? NULL : "the job does not answer, so this view is old";
        if (view) {
            json_decref(top->view);
            top->view = view;
        }
    }
}

static int watch(struct top *top, struct ev_loop *loop, json_t **answer, double period,
                 struct error *error)
{
    if (screen_open(error) < 0)
        return error_set(error, "%s; 'muster top --once' needs none of that", error->text);
    ev_io_init(&top->keys, on_keys, STDIN_FILENO, EV_READ);
    top->keys.data = top;
    ev_io_start(loop, &top->keys);
    for (size_t i = 0; i < LENGTH(signals); i++) {
        ev_signal_init(&top->signals[i], on_signal, signals[i]);
        top->signals[i].data = top;
        ev_signal_start(loop, &top->signals[i]);
    }
    refresh_until_the_end(top, answer, period);
    screen_close();
    for (size_t i = 0; i < LENGTH(signals); i++)
        ev_signal_stop(loop, &top->signals[i]);
    ev_io_stop(loop, &top->keys);
    if (!top->quits)
        fprintf(stderr, "muster: job %s has ended\n", launch_id(top->launch));
    return 0;
}

static void print(const struct top *top, enum listing_form form)
{
    if (form == LISTING_JSON) {
        json_object_set_new(top->view, "job", json_string(launch_id(top->launch)));
        listing_print_json(top->view);
        putchar('\n');
        return;
    }
    struct board board = board_draw(launch_id(top->launch), top->view, BOARD_BY_NUMBER, SIZE_MAX);
    const struct strv *parts[] = {&board.summary, &board.nodes, &board.ranks};
    for (size_t part = 0; part < LENGTH(parts); part++)
        for (size_t i = 0; i < parts[part]->count; i++)
            printf("%s%s\n", part && !i ? "\n" : "", parts[part]->items[i]);
    board_release(&board);
}

static int show(const struct visit_options *where, const struct top_options *options)
{
    bool is_live = !options->once && options->form != LISTING_JSON && isatty(STDIN_FILENO) &&
                   isatty(STDOUT_FILENO);
    struct error error;
    struct visit *visit = visit_open(where, &error);
    struct top top = {visit ? visit_only_launch(visit, &error) : NULL};
    json_t *answer = NULL;
    int result = -1;

    if (top.launch)
        top.view =
            gauge_read(top.launch, &answer,
                       is_live ? MIN(FIRST_PERIOD, options->period) : options->period, &error);
    if (top.view && is_live) {
        result = watch(&top, visit_loop(visit), &answer, options->period, &error);
    } else if (top.view) {
        print(&top, options->form);
        result = 0;
    }
    json_decref(top.view);
    json_decref(answer);
    visit_close(visit);
    return result < 0 ? client_fail(&error) : 0;
}

int command_top(int argc, char **argv)
{
    struct visit_options where = {.patience = PATIENCE};
    struct top_options options = {.period = 2};
    struct error error;
    int result = visit_parse(
        &table, (struct option_group[]){{rows, &options}, {listing_option_rows, &options.form}},
        argc, argv, 0, NULL, &where, &error);
    int status = result < 0 ? options_status(result, argv[0], &error) : show(&where, &options);

    free(where.job);
    return status;
}
