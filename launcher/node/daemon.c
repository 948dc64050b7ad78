#include "launcher/node/daemon.h"

#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/knob.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/agent/family.h"
#include "launcher/agent/scratch.h"
#include "launcher/node/callers.h"
#include "launcher/node/shelf.h"
#include "launcher/node/staff.h"
#include "launcher/node/task.h"
#include "launcher/pool/protocol.h"
#include "launcher/protocol.h"
#include "launcher/site/suites.h"
#include "launcher/site/uplink.h"
#include "launcher/usage/reaper.h"

#define BEAT_SECONDS 3.0
#define SILENCE_SECONDS 60.0 /* after which musterd's link counts as lost */
#define FAREWELL_SECONDS 15.0

enum phase {
    SERVING,
    LEAVING,   /* on musterd's word */
    VANISHING, /* on a signal: to musterd the node is lost, so that it may requeue the jobs */
};

struct daemon {
    const struct daemon_setting *setting;
    json_t *inventory;
    struct ev_loop *loop;
    struct callers *callers;
    struct staff *staff;
    struct suites *suites; /* these two are a cluster's */
    struct uplink *uplink;
    struct shelf scripts;
    json_t *unnoted; /* the entries of POOL_ENDED, by ID and attempt */
    json_t *news;    /* those that have not been sent */
    json_t *awaited; /* the IDs of unanswered POOL_KILLs, each with the frame's `from` */
    enum phase phase;
    double silence;
    ev_signal signals[2];
    ev_timer beat;
    ev_timer farewell;
    ev_prepare review;
};

/* The caller frees the result. */
static char *key_of(const char *id, int attempt)
{
    return xasprintf("%s/%d", id, attempt);
}

static void forget_end(struct daemon *daemon, const char *id, int attempt)
{
    char *key = key_of(id, attempt);

    json_object_del(daemon->unnoted, key);
    free(key);
}

static bool has_seen(const struct daemon *daemon, const char *id, int attempt)
{
    char *key = key_of(id, attempt);
    bool has_ended = json_object_get(daemon->unnoted, key) != NULL;

    free(key);
    return has_ended || staff_runs(daemon->staff, id, attempt) ||
           suites_run(daemon->suites, id, attempt);
}

static void on_ended(void *context, const char *id, int attempt, json_t *outcome, const char *drain)
{
    struct daemon *daemon = context;

    if (daemon->phase == VANISHING || (!drain && staff_runs(daemon->staff, id, attempt)))
        return;
    json_t *entry = json_pack("{ss si sO so*}", "id", id, "attempt", attempt, "outcome", outcome,
                              "drain", drain ? wire_from_text(drain) : NULL);
    char *key = key_of(id, attempt);
    json_array_append(daemon->news, entry);
    json_object_set_new(daemon->unnoted, key, entry);
    free(key);
}

static void on_done(void *context, struct frame *order, json_t *outcome, bool is_clean)
{
    struct daemon *daemon = context;
    const json_t *body = frame_body(order);

    if (daemon->suites)
        suites_note_end(daemon->suites, order, outcome, is_clean);
    else
        on_ended(daemon, wire_name(body, "id"),
                 frame_type(order) == POOL_DOOR ? 0 : wire_int(body, "attempt"), outcome, NULL);
}

static void assign(struct daemon *daemon, struct frame *order, struct frame *script)
{
    if (daemon->suites)
        suites_assign(daemon->suites, order, script);
    else
        staff_assign(daemon->staff, order, script, NULL);
}

static void on_answered(void *context, json_t *answer)
{
    callers_tell(((struct daemon *)context)->callers, POOL_DOOR, 0, json_incref(answer));
}

static void tell_load(struct daemon *daemon)
{
    char *folder = file_system_path("/proc");
    char *text = knob_read(folder, "loadavg");

    callers_tell(daemon->callers, POOL_LOAD, 0,
                 json_pack("{sf}", "load", text ? strtod(text, NULL) : 0));
    free(text);
    free(folder);
}

static void attach(struct daemon *daemon, const struct frame *frame)
{
    json_t *node = json_copy(daemon->inventory);
    json_t *ended = json_array();

    shelf_release(&daemon->scripts);
    staff_forget_asks(daemon->staff);
    suites_forget_asks(daemon->suites);
    json_t *running = staff_list(daemon->staff);
    suites_list(daemon->suites, running);
    json_array_clear(daemon->news);
    json_object_clear(daemon->awaited);
    for (void *at = json_object_iter(daemon->unnoted); at;
         at = json_object_iter_next(daemon->unnoted, at))
        json_array_append(ended, json_object_iter_value(at));
    json_object_update_new(node, json_pack("{so si so so}", "relay",
                                           wire_from_text(daemon->setting->relay), "pid", getpid(),
                                           "running", running, "ended", ended));
    callers_tell(daemon->callers, POOL_NODE, frame_from(frame), node);
    tell_load(daemon);
}

static void run_job(struct daemon *daemon, struct frame *frame)
{
    const json_t *body = frame_body(frame);
    const char *id = wire_name(body, "id");
    int attempt = wire_int(body, "attempt");
    struct frame *script = shelf_find(&daemon->scripts, body);

    if (has_seen(daemon, id, attempt))
        return;
    if (script) {
        assign(daemon, frame, script);
        return;
    }
    json_t *outcome = task_unknown_outcome(STATUS_ERROR, "the node has not got the job's script",
                                           ev_now(daemon->loop));
    on_ended(daemon, id, attempt, outcome, NULL);
    json_decref(outcome);
}

static void kill_job(struct daemon *daemon, struct frame *frame)
{
    const json_t *body = frame_body(frame);

    staff_kill(daemon->staff, frame);
    suites_kill(daemon->suites, body);
    if (wire_bool(body, "ask"))
        json_object_set_new(daemon->awaited, wire_name(body, "id"),
                            json_integer(frame_from(frame)));
}

static void note_ends(struct daemon *daemon, const json_t *ended)
{
    for (size_t i = 0; i < json_array_size(ended); i++)
        forget_end(daemon, wire_name(json_array_get(ended, i), "id"),
                   wire_int(json_array_get(ended, i), "attempt"));
}

static void leave(struct daemon *daemon, enum phase phase)
{
    if (daemon->phase != SERVING)
        return;
    daemon->phase = phase;
    staff_hurry(daemon->staff);
    ev_timer_start(daemon->loop, &daemon->farewell);
}

static void receive(void *context, struct frame *frame)
{
    struct daemon *daemon = context;
    const json_t *body = frame_body(frame);

    switch (frame_type(frame)) {
    case POOL_ATTACH:
        attach(daemon, frame);
        break;
    case POOL_STORE:
        shelf_put(&daemon->scripts, frame);
        break;
    case POOL_FORGET:
        shelf_remove(&daemon->scripts, body);
        break;
    case POOL_RUN:
        if (daemon->phase == SERVING)
            run_job(daemon, frame);
        break;
    case POOL_DOOR:
        forget_end(daemon, wire_name(body, "id"), 0);
        if (daemon->phase == SERVING)
            assign(daemon, frame, NULL);
        break;
    case POOL_KILL:
        kill_job(daemon, frame);
        break;
    case POOL_NOTED:
        note_ends(daemon, json_object_get(body, "ended"));
        break;
    case POOL_LEAVE:
        leave(daemon, LEAVING);
        break;
    default:
        break;
    }
}

static bool admits(void *context, struct frame *frame)
{
    const struct daemon *daemon = context;
    char *pool = wire_text(frame_body(frame), "pool");
    char *node = wire_text(frame_body(frame), "node");
    bool matches = (daemon->suites || strcmp(pool, daemon->setting->pool) == 0) &&
                   strcmp(node, daemon->setting->node) == 0;

    free(node);
    free(pool);
    return matches && daemon->phase == SERVING;
}

static void answer_kills(struct daemon *daemon)
{
    for (void *at = json_object_iter(daemon->awaited), *next; at; at = next) {
        const char *id = json_object_iter_key(at);

        next = json_object_iter_next(daemon->awaited, at);
        if (staff_serves(daemon->staff, id) || suites_serve(daemon->suites, id))
            continue;
        callers_tell(daemon->callers, POOL_KILL,
                     (int)json_integer_value(json_object_iter_value(at)),
                     json_pack("{ss}", "id", id));
        json_object_del(daemon->awaited, id);
    }
}

/* All that has ended in one turn of the loop goes into one frame. */
static void on_review(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    struct daemon *daemon = watcher->data;

    if (json_array_size(daemon->news) > 0) {
        callers_tell(daemon->callers, POOL_ENDED, 0, json_pack("{so}", "ended", daemon->news));
        daemon->news = json_array();
    }
    answer_kills(daemon);
    if (daemon->phase != SERVING && staff_is_gone(daemon->staff) &&
        callers_are_flushed(daemon->callers))
        ev_break(loop, EVBREAK_ALL);
}

/* Silence is counted in beats, so that a pause of this process's own adds nothing. */
static void on_beat(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct daemon *daemon = watcher->data;

    daemon->silence = callers_have_heard(daemon->callers) ? 0 : daemon->silence + watcher->repeat;
    if (daemon->silence >= SILENCE_SECONDS)
        callers_drop_musterd(daemon->callers);
    if (callers_have_musterd(daemon->callers))
        tell_load(daemon);
    else if (!daemon->suites && daemon->silence > daemon->setting->patience &&
             staff_is_gone(daemon->staff) && json_object_size(daemon->unnoted) == 0)
        leave(daemon, LEAVING);
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    leave(watcher->data, VANISHING);
}

static void on_farewell(struct ev_loop *loop, ev_timer *watcher, int events)
{
    ev_break(loop, EVBREAK_ALL);
}

static void watch(struct daemon *daemon)
{
    const int numbers[LENGTH(daemon->signals)] = {SIGTERM, SIGINT};
    double period = MIN(BEAT_SECONDS, MAX(daemon->setting->patience / 4, 0.01));

    for (size_t i = 0; i < LENGTH(numbers); i++) {
        ev_signal_init(&daemon->signals[i], on_signal, numbers[i]);
        daemon->signals[i].data = daemon;
        ev_signal_start(daemon->loop, &daemon->signals[i]);
    }
    ev_timer_init(&daemon->beat, on_beat, period, period);
    ev_timer_init(&daemon->farewell, on_farewell, FAREWELL_SECONDS, 0);
    ev_prepare_init(&daemon->review, on_review);
    daemon->beat.data = daemon->review.data = daemon;
    ev_timer_start(daemon->loop, &daemon->beat);
    ev_prepare_start(daemon->loop, &daemon->review);
}

void daemon_run(const struct daemon_setting *setting, int listener, json_t *inventory)
{
    struct daemon daemon = {setting, inventory};

    family_found(DAEMON_NAME);
    if (!(daemon.loop = ev_loop_new(EVFLAG_SIGNALFD | EVFLAG_NOSIGMASK | EVFLAG_NOENV)))
        return;
    scratch_remove_abandoned();
    malloc_trim(0); /* what the survey has used */
    daemon.unnoted = json_object();
    daemon.news = json_array();
    daemon.awaited = json_object();
    reaper_open(daemon.loop, NULL, NULL);
    daemon.staff = staff_create(daemon.loop, setting, inventory,
                                (struct staff_owner){on_done, on_answered, &daemon});
    daemon.callers =
        callers_create(daemon.loop, listener, (struct callers_owner){admits, receive, &daemon});
    if (setting->charter) {
        daemon.suites = suites_create(daemon.loop, setting->charter, STDIN_FILENO, inventory,
                                      daemon.staff, on_ended, &daemon);
        daemon.uplink = uplink_create(daemon.loop, setting, daemon.callers);
    }
    watch(&daemon);
    ev_run(daemon.loop, 0);

    staff_destroy(daemon.staff);
    suites_destroy(daemon.suites);
    uplink_destroy(daemon.uplink);
    if (listener >= 0)
        shutdown(listener, SHUT_RDWR);
    callers_destroy(daemon.callers);
    shelf_release(&daemon.scripts);
    json_decref(daemon.awaited);
    json_decref(daemon.news);
    json_decref(daemon.unnoted);
    reaper_close(daemon.loop);
    ev_loop_destroy(daemon.loop);
}
