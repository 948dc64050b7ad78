#include "launcher/farm/farm.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/quantity.h"
#include "base/token.h"
#include "base/wire.h"
#include "launcher/farm/fleet.h"
#include "launcher/farm/printer.h"
#include "launcher/job/signals.h"
#include "launcher/protocol.h"
#include "launcher/usage/reaper.h"

#define REDRAW_SECONDS 0.25
#define FIRST_NOTE_SECONDS 30.0 /* without a terminal; then ever rarer */
#define LAST_NOTE_SECONDS 900.0
#define PARTING_SECONDS 5.0
#define READER_SECONDS 2.0 /* for the last output of a farm that has been stopped */

enum {
    LAUNCH_ID_DIGITS = 12,
    MOST_UNPRINTED = 128
};

static const int watched[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU, SIGTSTP, SIGCONT};

struct farm {
    const struct farm_order *order;
    struct agenda *agenda;
    struct venue venue;
    struct ev_loop *loop;
    struct fleet *fleet;
    struct printer *printer;
    ev_idle reviewer; /* only ever fed */
    ev_timer ticker;
    ev_timer deadline;
    ev_signal signals[LENGTH(watched)];
    ev_tstamp began;

    int stop_status; /* 0 until it is stopped */
    ev_tstamp stopped_at;
    const char *reason; /* for a pool */
    bool is_closing;
    bool is_overdue;
    int status;
    double user_seconds;
    double system_seconds;
    int64_t peak_memory;
};

static PRINTF_LIKE(2, 3) void say(const struct farm *farm, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    char *line = xasprintf("muster: %s\n", text);
    printer_say(farm->printer, line);
    free(line);
    free(text);
}

static void ask_for_review(void *context)
{
    struct farm *farm = context;

    ev_feed_event(farm->loop, &farm->reviewer, EV_IDLE);
}

static void set_deadline(struct farm *farm, double seconds)
{
    farm->deadline.repeat = seconds;
    ev_timer_again(farm->loop, &farm->deadline);
}

static void stop(struct farm *farm, int status, int number)
{
    if (farm->stop_status)
        return;
    farm->stop_status = status;
    farm->stopped_at = ev_now(farm->loop);
    fleet_signal(farm->fleet, number);
    set_deadline(farm, (farm->is_closing ? 0 : farm->order->request->grace) + PARTING_SECONDS);
    ask_for_review(farm);
}

static struct score_outlook look_out(const struct farm *farm)
{
    const struct list *list = agenda_list(farm->agenda);

    return (struct score_outlook){list_count(list), list_is_counted(list),
                                  farm->fleet ? fleet_count(farm->fleet).running : 0,
                                  ev_time() - farm->began};
}

/* Decides the exit status, and appends what is to be said of the run. */
static void conclude(struct farm *farm, bool always_speaks, struct buffer *text)
{
    struct score *score = agenda_score(farm->agenda);
    const char *trouble = list_trouble(agenda_list(farm->agenda));
    bool is_through = agenda_is_empty(farm->agenda) && !trouble;
    struct score_outlook outlook = look_out(farm);

    is_through &= score_count(score) == outlook.lines;
    farm->status = farm->stop_status ? farm->stop_status
                   : is_through      ? score_status(score)
                                     : STATUS_ERROR;
    if (trouble)
        buffer_printf(text, "muster: %s\n", trouble);
    if (always_speaks || farm->status || !score_is_flawless(score, outlook))
        score_print_summary(score, outlook, text);
    if (!is_through && score_count(score) > 0 && agenda_has_record(farm->agenda))
        buffer_printf(text, "muster: the same command with --resume runs the rest\n");
    if (is_through && score_status(score) == 0)
        agenda_retire(farm->agenda);
}

static void close_down(struct farm *farm)
{
    struct buffer text = {0};

    farm->is_closing = true;
    fleet_dismiss(farm->fleet);
    ev_timer_stop(farm->loop, &farm->ticker);
    set_deadline(farm, PARTING_SECONDS);
    conclude(farm, printer_has_terminal(farm->printer), &text);
    if (text.size > 0)
        printer_say(farm->printer, text.data);
    buffer_release(&text);
}

/* It runs after the other events of a turn, and takes every decision. */
static void on_review(struct ev_loop *loop, ev_idle *watcher, int events)
{
    struct farm *farm = watcher->data;

    printer_advance(farm->printer);
    size_t unprinted = printer_backlog(farm->printer);
    if (!farm->stop_status && !farm->is_closing && unprinted < MOST_UNPRINTED)
        fleet_deal(farm->fleet);
    struct fleet_census census = fleet_count(farm->fleet);
    if (farm->is_closing) {
        if (unprinted == 0 && (census.is_gone || farm->is_overdue))
            ev_break(loop, EVBREAK_ALL);
    } else if (census.out == 0 && unprinted == 0 &&
               (farm->stop_status || census.usable == 0 || agenda_is_empty(farm->agenda))) {
        close_down(farm);
    } else if (census.out == 0 && farm->stop_status && farm->deadline.repeat > READER_SECONDS) {
        set_deadline(farm, READER_SECONDS);
    }
}

/* Workers that have not answered clean up when their links close. Only a farm that has been
 * stopped gives up on its reader. */
static void on_deadline(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct farm *farm = watcher->data;

    if (farm->stop_status && (farm->is_closing || farm->is_overdue))
        ev_break(loop, EVBREAK_ALL);
    farm->is_overdue = true;
    if (!farm->is_closing) {
        printer_abandon(farm->printer);
        close_down(farm);
    }
    set_deadline(farm, REDRAW_SECONDS);
    ask_for_review(farm);
}

static void on_tick(struct ev_loop *loop, ev_timer *watcher, int events)
{
    const struct farm *farm = watcher->data;
    struct buffer text = {0};

    score_print_progress(agenda_score(farm->agenda), look_out(farm), &text);
    if (printer_has_terminal(farm->printer)) {
        printer_show(farm->printer, text.data);
    } else {
        say(farm, "%s", text.data);
        watcher->repeat = MIN(2 * watcher->repeat, LAST_NOTE_SECONDS);
        ev_timer_again(loop, watcher);
    }
    buffer_release(&text);
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct farm *farm = watcher->data;
    int number = watcher->signum;

    if (number == SIGTSTP || number == SIGCONT) {
        fleet_signal(farm->fleet, number);
        if (number == SIGTSTP)
            raise(SIGSTOP);
    } else if (!farm->stop_status) {
        char *name = quantity_signal_name(number);

        say(farm, "stopping for %s%s", name, number == SIGINT ? "; another kills the jobs" : "");
        stop(farm, STATUS_SIGNAL + number, number == SIGINT ? SIGINT : SIGTERM);
        farm->reason = "cancelled";
        free(name);
    } else if (ev_now(loop) - farm->stopped_at > SIGNALS_ECHO_SECONDS) {
        fleet_signal(farm->fleet, SIGKILL);
        set_deadline(farm, 1);
    }
}

static void on_revoked(void *context, const char *reason)
{
    struct farm *farm = context;
    const char *id = hold_id(farm->venue.hold);
    int status = STATUS_ERROR;

    if (strcmp(reason, "timeout") == 0) {
        say(farm, "%s has reached its time limit", id);
        farm->reason = "timeout";
        status = STATUS_TIME_LIMIT;
    } else if (strcmp(reason, "cancelled") == 0) {
        say(farm, "%s was cancelled", id);
        farm->reason = "cancelled";
        status = STATUS_SIGNAL + SIGTERM;
    } else {
        say(farm, "the pool has ended %s: %s", id, reason);
    }
    stop(farm, status, SIGTERM);
    farm->stop_status = status; /* a worker may have learnt of it first */
}

static void on_evicted(void *context, const char *name)
{
    struct farm *farm = context;

    if (!farm->stop_status)
        say(farm, "stopping, since the worker on %s has been asked to end", name);
    stop(farm, STATUS_SIGNAL + SIGTERM, SIGTERM);
}

static void on_unwritable(void *farm, const char *stream, int cause)
{
    say(farm, "cannot write %s: %s", stream, strerror(cause));
    stop(farm, cause == EPIPE ? STATUS_SIGNAL + SIGPIPE : STATUS_ERROR, SIGTERM);
}

/* A line counts only once its output is written, so that --resume never leaves a gap in it. */
static void on_printed(void *context, struct farm_line *line, struct frame *report, bool is_whole)
{
    struct farm *farm = context;
    const json_t *body = frame_body(report);
    int status = is_whole ? wire_int(body, "status") : STATUS_ERROR;
    char *why = is_whole ? wire_text(body, "why") : xstrdup("lost output on its node");
    struct error error;

    if (wire_bool(body, "stopped") || (farm->stop_status && status == STATUS_ERROR))
        free(line);
    else if (status != 0 && line->failures++ < farm->order->retries &&
             fleet_count(farm->fleet).usable > 0)
        agenda_put_back(farm->agenda, line);
    else if (agenda_settle(farm->agenda, line, status, why, &error) < 0)
        say(farm, "%s; --resume would repeat the lines from here on", error.text);
    free(why);
}

static void on_ended(void *context, struct hand *hand, struct farm_line *line, struct frame *report)
{
    const struct farm *farm = context;
    const json_t *body = frame_body(report);

    if (wire_int64(body, "out") + wire_int64(body, "err") > 0)
        printer_add(farm->printer, hand, line, report);
    else
        on_printed(context, line, report, true);
}

static void on_news(void *farm, const char *text)
{
    say(farm, "%s", text);
}

static void on_returned(void *farm, struct farm_line *line)
{
    agenda_put_back(((struct farm *)farm)->agenda, line);
}

static void on_fetched(void *farm, struct frame *piece)
{
    printer_take_piece(((struct farm *)farm)->printer, piece);
}

static void on_used(void *context, const json_t *usage)
{
    struct farm *farm = context;

    farm->user_seconds += wire_real(usage, "user_seconds");
    farm->system_seconds += wire_real(usage, "system_seconds");
    farm->peak_memory = MAX(farm->peak_memory, wire_int64(usage, "peak_memory_bytes"));
}

static struct farm_line *take_line(void *farm)
{
    return agenda_take(((struct farm *)farm)->agenda);
}

static void watch(struct farm *farm)
{
    double interval = printer_has_terminal(farm->printer) ? REDRAW_SECONDS : FIRST_NOTE_SECONDS;

    ev_idle_init(&farm->reviewer, on_review);
    ev_set_priority(&farm->reviewer, EV_MINPRI);
    ev_timer_init(&farm->ticker, on_tick, interval, interval);
    ev_timer_init(&farm->deadline, on_deadline, 0, 0);
    farm->reviewer.data = farm->ticker.data = farm->deadline.data = farm;
    ev_timer_start(farm->loop, &farm->ticker);
    for (size_t i = 0; i < LENGTH(watched); i++) {
        ev_signal_init(&farm->signals[i], on_signal, watched[i]);
        farm->signals[i].data = farm;
        if (!signals_stays_ignored(watched[i]))
            ev_signal_start(farm->loop, &farm->signals[i]);
    }
    list_watch(agenda_list(farm->agenda), farm->loop, ask_for_review, farm);
    if (farm->venue.hold)
        hold_watch(farm->venue.hold, farm->loop, on_revoked, farm);
}

static void start_fleet(struct farm *farm, int most)
{
    const struct request *request = farm->order->request;
    char *launch = token_create(LAUNCH_ID_DIGITS);
    const char *id = farm->venue.hold ? hold_id(farm->venue.hold) : launch;
    json_t *setup =
        json_pack("{so so ss# ss sf sf sf}", "request", request_to_json(request), "part",
                  part_to_json(request->parts), "job", id, (int)strcspn(id, "."), "launch", launch,
                  "time_limit", farm->order->time_limit, "grace", request->grace, "timeout",
                  request->node_timeout);

    farm->fleet = fleet_start(&(struct fleet_setting){
        farm->loop,
        &farm->venue,
        setup,
        most,
        request->overcommit && farm->order->most,
        {farm, ask_for_review, on_news, on_returned, on_ended, on_fetched, on_evicted, on_used},
        take_line});
    json_decref(setup);
    free(launch);
}

/* 0 for no limit. */
static int count_useful_seats(const struct farm *farm)
{
    struct score_outlook outlook = look_out(farm);
    int left = outlook.lines - score_count(agenda_score(farm->agenda));
    int most = farm->order->most;

    return !outlook.is_final ? most : most ? MIN(most, left) : left;
}

static int conduct(struct farm *farm, struct error *error)
{
    int most = count_useful_seats(farm);

    if (venue_open(&farm->venue, farm->order->request, most, error) < 0)
        return -1;
    signals_block();
    if (!(farm->loop = ev_loop_new(EVFLAG_SIGNALFD | EVFLAG_NOSIGMASK | EVFLAG_NOENV)))
        return error_system(error, "cannot make an event loop");
    farm->began = ev_time();
    reaper_open(farm->loop, NULL, NULL);
    farm->printer = printer_create(
        farm->loop, (struct printer_owner){farm, on_printed, on_unwritable, ask_for_review});
    watch(farm);
    start_fleet(farm, most);
    ev_run(farm->loop, 0);

    hold_unwatch(farm->venue.hold);
    printer_destroy(farm->printer);
    fleet_destroy(farm->fleet);
    reaper_close(farm->loop);
    return 0;
}

static json_t *describe_outcome(const struct farm *farm)
{
    return json_pack("{si ss* sf sf sf sf sI}", "exit_status", farm->status, "reason", farm->reason,
                     "start_time", farm->began, "end_time", ev_time(), "user_seconds",
                     farm->user_seconds, "system_seconds", farm->system_seconds,
                     "peak_memory_bytes", (json_int_t)farm->peak_memory);
}

int farm_run(const struct farm_order *order)
{
    struct error error;
    struct farm farm = {order, agenda_open(&order->agenda, &error)};
    struct buffer text = {0};

    farm.began = ev_time();
    if (farm.agenda && agenda_is_empty(farm.agenda)) {
        conclude(&farm, false, &text);
    } else if (!farm.agenda || conduct(&farm, &error) < 0) {
        buffer_printf(&text, "muster: %s\n", error.text);
        farm.status = STATUS_ERROR;
    }
    if (text.size > 0)
        fputs(text.data, stderr);
    buffer_release(&text);
    venue_close(&farm.venue, describe_outcome(&farm));
    agenda_close(farm.agenda);
    if (farm.loop)
        ev_loop_destroy(farm.loop);
    return farm.status;
}
