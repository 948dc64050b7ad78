#include "launcher/node/runner.h"

#include <math.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/wire.h"
#include "launcher/agent/family.h"
#include "launcher/node/door.h"
#include "launcher/node/script.h"
#include "launcher/node/staff.h"
#include "launcher/pool/protocol.h"
#include "launcher/protocol.h"

#define HURRIED_GRACE 2.0

struct runner {
    struct workplace place;
    struct channel *daemon; /* NULL once it has gone */
    struct script *script;
    struct frame *order; /* these three are NULL while it is idle */
    struct task *task;
    struct door *door;
    ev_prepare review;
};

static void tell(const struct runner *runner, int type, json_t *body)
{
    struct frame *frame = frame_create(type, 0, 0, body, NULL, 0);

    if (runner->daemon)
        channel_send(runner->daemon, frame);
    frame_unref(frame);
}

static void on_answer(void *context, json_t *answer)
{
    tell(context, POOL_DOOR, answer);
}

static void begin(struct runner *runner, struct frame *order)
{
    const json_t *body = frame_body(order);
    struct error error;

    runner->order = frame_ref(order);
    runner->task = task_create(&runner->place, body);
    if (frame_type(order) == POOL_DOOR)
        runner->door = door_create(body, on_answer, runner);
    if (workplace_enter(&runner->place, body, &error) < 0)
        task_fail(runner->task, STATUS_ERROR, error.text);
    else if (runner->door)
        door_start(runner->door, &runner->place, runner->task);
    else
        script_start(runner->script, body, runner->task);
}

static void on_frame(void *context, struct frame *frame)
{
    struct runner *runner = context;
    const json_t *signal = json_object_get(frame_body(frame), "signal");

    switch (frame_type(frame)) {
    case POOL_NODE:
        workplace_open(&runner->place, frame_body(frame));
        break;
    case POOL_STORE:
        script_destroy(runner->script);
        runner->script = script_create(&runner->place, frame);
        break;
    case POOL_RUN:
    case POOL_DOOR:
        begin(runner, frame);
        break;
    default:
        if (runner->task && !staff_kill_ends(frame_body(frame)))
            task_signal(runner->task, signal, wire_bool(frame_body(frame), "script_only"));
        else if (runner->task)
            task_cancel(runner->task, frame_type(frame) == POOL_LEAVE ? HURRIED_GRACE : INFINITY);
    }
}

static void on_closed(void *context, const char *why)
{
    struct runner *runner = context;

    channel_destroy(runner->daemon);
    runner->daemon = NULL;
    if (runner->task)
        task_cancel(runner->task, 0);
}

static void on_reaped(void *context, const struct remains *remains)
{
    const struct runner *runner = context;

    if (runner->task)
        task_reaped(runner->task, remains);
}

static void on_review(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    struct runner *runner = watcher->data;

    if (runner->task && task_is_over(runner->task)) {
        if (runner->script)
            script_settle(runner->script);
        json_t *outcome = task_conclude(runner->task);

        door_destroy(runner->door, outcome);
        tell(runner, POOL_ENDED,
             json_pack("{so sb}", "outcome", outcome, "spent", family_exists()));
        frame_unref(runner->order);
        runner->order = NULL;
        runner->task = NULL;
        runner->door = NULL;
    }
    if (!runner->task && !runner->daemon)
        ev_break(loop, EVBREAK_ALL);
}

int runner_run(void)
{
    struct runner runner = {0};

    family_found(RUNNER_NAME);
    struct ev_loop *loop = ev_loop_new(EVFLAG_SIGNALFD | EVFLAG_NOSIGMASK | EVFLAG_NOENV);
    if (!loop)
        return STATUS_ERROR;
    runner.place.loop = loop;
    reaper_open(loop, on_reaped, &runner);
    runner.daemon = channel_create(loop, STDIN_FILENO, STDIN_FILENO,
                                   (struct channel_owner){on_frame, on_closed, &runner});
    ev_prepare_init(&runner.review, on_review);
    runner.review.data = &runner;
    ev_prepare_start(loop, &runner.review);
    ev_run(loop, 0);

    script_destroy(runner.script);
    workplace_release(&runner.place);
    reaper_close(loop);
    ev_loop_destroy(loop);
    return 0;
}
