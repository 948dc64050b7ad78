#include "launcher/farm/worker.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "base/memory.h"
#include "base/quantity.h"
#include "base/queue.h"
#include "base/size.h"
#include "base/wire.h"
#include "launcher/agent/agent.h"
#include "launcher/agent/family.h"
#include "launcher/farm/attempt.h"
#include "launcher/farm/protocol.h"
#include "launcher/farm/seats.h"
#include "launcher/protocol.h"
#include "launcher/tree/pulse.h"
#include "launcher/usage/reaper.h"

static const int fatal_signals[] = {SIGTERM, SIGINT, SIGHUP, AGENT_ORPHAN_SIGNAL};

struct chair {
    struct worker *worker;
    struct attempt *attempt; /* NULL while it is free */
};

struct worker {
    struct ev_loop *loop;
    bool is_managed; /* started by a pool or a site */
    struct channel *farm;
    struct pulse *pulse;
    double timeout;
    ev_signal signals[LENGTH(fatal_signals)];
    ev_idle filler; /* only ever fed */

    struct request *request;
    struct recipe recipe;
    struct seats *seats;
    struct chair *chairs;
    int chair_count;
    struct queue waiting;   /* lines */
    struct queue unfetched; /* attempts that have ended */
    bool is_paused;
};

/* Takes the reference to the body. */
static void tell(const struct worker *worker, int type, json_t *body)
{
    struct frame *frame = frame_create(type, 0, 0, body, NULL, 0);

    channel_send(worker->farm, frame);
    frame_unref(frame);
}

static void refuse(const struct worker *worker, const struct error *error)
{
    tell(worker, FARM_REFUSAL, json_pack("{so}", "why", wire_from_text(error->text)));
}

static void ask_to_fill(struct worker *worker)
{
    ev_feed_event(worker->loop, &worker->filler, EV_IDLE);
}

static void on_ended(void *context, struct frame *report)
{
    struct chair *chair = context;

    channel_send(chair->worker->farm, report);
    if (attempt_has_output(chair->attempt))
        queue_push(&chair->worker->unfetched, chair->attempt);
    else
        attempt_destroy(chair->attempt);
    chair->attempt = NULL;
    ask_to_fill(chair->worker);
}

/* It runs after the other events of a turn, so that all new jobs load their programs at once. */
static void on_fill(struct ev_loop *loop, ev_idle *watcher, int events)
{
    struct worker *worker = watcher->data;
    int seat = 0;

    for (; seat < worker->chair_count && worker->waiting.count > 0 && !worker->is_paused; seat++) {
        struct chair *chair = &worker->chairs[seat];

        if (!chair->attempt)
            chair->attempt = attempt_begin(
                &(struct attempt_setting){loop, &worker->recipe, seats_place(worker->seats, seat),
                                          on_ended, chair},
                queue_pop(&worker->waiting));
    }
    for (int i = 0; i < seat; i++)
        if (worker->chairs[i].attempt)
            attempt_await(worker->chairs[i].attempt);
}

static void on_farm_gone(void *context, const char *why)
{
    ev_break(((struct worker *)context)->loop, EVBREAK_ALL);
}

/* A farm that has been suspended is silent. */
static void adjust_pulse(struct worker *worker)
{
    pulse_destroy(worker->pulse);
    worker->pulse = worker->timeout > 0 && !worker->is_paused
                        ? pulse_create(worker->loop, worker->farm, worker->timeout,
                                       (struct pulse_owner){NULL, on_farm_gone, worker})
                        : NULL;
}

static void set_up(struct worker *worker, const json_t *setup)
{
    struct error error;

    worker->request = request_from_json(json_object_get(setup, "request"));
    part_from_json(request_add_part(worker->request), json_object_get(setup, "part"));
    worker->timeout = wire_real(setup, "timeout");
    adjust_pulse(worker);
    if (recipe_init(&worker->recipe, worker->request, setup, &error) < 0 ||
        !(worker->seats = seats_create(worker->request, setup, &error)))
        refuse(worker, &error);
    else
        tell(worker, FARM_HELLO, seats_offer(worker->seats));
}

static void take_seats(struct worker *worker, int count)
{
    struct error error;

    if (seats_take(worker->seats, count, &error) < 0) {
        refuse(worker, &error);
        return;
    }
    worker->chairs = xcalloc((size_t)count, sizeof *worker->chairs);
    worker->chair_count = count;
    for (int i = 0; i < count; i++)
        worker->chairs[i].worker = worker;
}

static void give_back(struct worker *worker, size_t count)
{
    json_t *numbers = json_array();

    for (; count > 0 && worker->waiting.count > 0; count--) {
        struct farm_line *line = queue_pop(&worker->waiting);

        json_array_append_new(numbers, json_integer(line->number));
        free(line);
    }
    tell(worker, FARM_RETURNED, json_pack("{so}", "numbers", numbers));
}

static void pass_signal(struct worker *worker, int number)
{
    bool is_final = number != SIGTSTP && number != SIGCONT;
    worker->is_paused = number == SIGTSTP;
    adjust_pulse(worker);
    if (is_final)
        give_back(worker, worker->waiting.count);
    for (int i = 0; i < worker->chair_count; i++) {
        if (worker->chairs[i].attempt && is_final)
            attempt_stop(worker->chairs[i].attempt, number);
        else if (worker->chairs[i].attempt)
            attempt_signal(worker->chairs[i].attempt, number);
    }
    ask_to_fill(worker);
}

/* A site signals all of a job, and leaves it time to end. Elsewhere only this node goes.
 */
static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct worker *worker = watcher->data;

    if (!worker->is_managed || watcher->signum == AGENT_ORPHAN_SIGNAL) {
        ev_break(loop, EVBREAK_ALL);
        return;
    }
    tell(worker, FARM_EVICTED, NULL);
    pass_signal(worker, SIGTERM);
}

static void send_piece(struct worker *worker, int number)
{
    struct attempt *attempt;

    for (size_t i = 0; (attempt = queue_at(&worker->unfetched, i)); i++)
        if (attempt_number(attempt) == number)
            break;
    if (!attempt)
        return;
    struct frame *piece = attempt_fetch(attempt);
    channel_send(worker->farm, piece);
    if (frame_data_size(piece) == 0 || !attempt_has_output(attempt)) {
        queue_remove(&worker->unfetched, attempt);
        attempt_destroy(attempt);
    }
    frame_unref(piece);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void take_leave(struct worker *worker)
{
    struct rusage usage;

    getrusage(RUSAGE_CHILDREN, &usage);
    tell(worker, FARM_USAGE,
         json_pack("{sf sf sI}", "user_seconds", seconds_of(usage.ru_utime), "system_seconds",
                   seconds_of(usage.ru_stime), "peak_memory_bytes",
                   (json_int_t)usage.ru_maxrss * SIZE_KIB));
    ev_break(worker->loop, EVBREAK_ALL);
}

static void on_frame(void *context, struct frame *frame)
{
    struct worker *worker = context;
    const json_t *body = frame_body(frame);
    int type = frame_type(frame);
    int number;

    if (type == FARM_LINE) {
        queue_push(&worker->waiting,
                   farm_line_create(frame_from(frame), frame_data(frame), frame_data_size(frame)));
        ask_to_fill(worker);
    } else if (type == FARM_SETUP && !worker->request) {
        set_up(worker, body);
    } else if (type == FARM_SEATS && worker->seats && !worker->chairs) {
        take_seats(worker, MAX(wire_int(body, "count"), 1));
    } else if (type == FARM_RECALL) {
        give_back(worker, (size_t)wire_int(body, "count"));
    } else if (type == FARM_FETCH) {
        send_piece(worker, frame_from(frame));
    } else if (type == FARM_SIGNAL &&
               quantity_parse_signal(wire_name(body, "signal"), &number, &(struct error){0}) == 0) {
        pass_signal(worker, number);
    } else if (type == FARM_END) {
        take_leave(worker);
    }
}

/* The link closes last, since that tells the farm that the node is clean. */
static void release(struct worker *worker)
{
    for (int i = 0; i < worker->chair_count; i++)
        attempt_destroy(worker->chairs[i].attempt);
    free(worker->chairs);
    while (worker->unfetched.count > 0)
        attempt_destroy(queue_pop(&worker->unfetched));
    while (worker->waiting.count > 0)
        free(queue_pop(&worker->waiting));
    queue_release(&worker->unfetched);
    queue_release(&worker->waiting);
    family_sweep();
    seats_destroy(worker->seats);
    recipe_release(&worker->recipe);
    request_destroy(worker->request);
    pulse_destroy(worker->pulse);
    channel_destroy(worker->farm);
}

int worker_run(int in, int out, enum relay_parent parent, const struct scratch *scratch)
{
    /* Pipes come and go with every job, and epoll would have to be told of each. */
    struct worker worker = {
        ev_loop_new(EVBACKEND_POLL | EVFLAG_SIGNALFD | EVFLAG_NOSIGMASK | EVFLAG_NOENV),
        parent == RELAY_TO_SOCKET};

    if (!worker.loop)
        return STATUS_ERROR;
    prctl(PR_SET_NAME, WORKER_NAME);
    reaper_open(worker.loop, NULL, NULL);
    for (size_t i = 0; i < LENGTH(fatal_signals); i++) {
        ev_signal_init(&worker.signals[i], on_signal, fatal_signals[i]);
        worker.signals[i].data = &worker;
        ev_signal_start(worker.loop, &worker.signals[i]);
    }
    ev_idle_init(&worker.filler, on_fill);
    ev_set_priority(&worker.filler, EV_MINPRI);
    worker.filler.data = &worker;
    worker.farm = channel_create(worker.loop, in, out,
                                 (struct channel_owner){on_frame, on_farm_gone, &worker});
    ev_run(worker.loop, 0);

    release(&worker);
    reaper_close(worker.loop);
    ev_loop_destroy(worker.loop);
    return 0;
}
