#include "launcher/node/staff.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/agent/family.h"
#include "launcher/agent/scratch.h"
#include "launcher/node/blueprint.h"
#include "launcher/node/task.h"
#include "launcher/pool/protocol.h"
#include "launcher/process.h"
#include "launcher/protocol.h"
#include "launcher/site/protocol.h"
#include "launcher/usage/reaper.h"

#define IDLE_SECONDS 2.0
#define CULL_SECONDS 0.02
#define OVERDUE_SECONDS 5.0 /* past its grace, for a runner in a room */

enum {
    LONGEST_WORD = 1 << 16 /* from a runner */
};

/* A runner, as the daemon sees it. */
struct hand {
    struct staff *staff;
    struct room *room; /* with one, the runner has its own folder, and is another's child */
    struct scratch *scratch;
    ev_child process;
    ev_timer patience; /* while it is idle, or overdue */
    size_t budget;
    struct channel *channel; /* NULL once it is on its way out */
    struct frame *script;    /* the last one that it was sent */
    struct frame *order;     /* NULL while it is idle */
    const char *id;          /* belongs to the order */
    int attempt;
    bool owes_answer;
    double began;
};

struct staff {
    struct ev_loop *loop;
    struct staff_owner owner;
    json_t *setup;
    json_t *topology;      /* its XML; NULL where it is not this machine's */
    struct scratch *shelf; /* of a user's own daemon, for the blueprint */
    char *program;
    struct rlimit open_files; /* as the daemon was started */
    struct queue hands;
    ev_timer cull;
    double cull_began;
    bool hurries;
};

static void destroy_hand(struct hand *hand)
{
    queue_remove(&hand->staff->hands, hand);
    reaper_stop(hand->staff->loop, &hand->process);
    ev_timer_stop(hand->staff->loop, &hand->patience);
    channel_destroy(hand->channel);
    if (hand->scratch)
        scratch_remove(hand->scratch);
    scratch_destroy(hand->scratch);
    frame_unref(hand->script);
    frame_unref(hand->order);
    free(hand);
}

static bool is_door(const struct frame *order)
{
    return frame_type(order) == POOL_DOOR;
}

static int attempt_of(struct frame *order)
{
    return is_door(order) ? 0 : wire_int(frame_body(order), "attempt");
}

/* Takes the reference to the outcome. */
static void report_failure(struct staff *staff, struct frame *order, bool answers, json_t *outcome)
{
    const json_t *body = frame_body(order);

    if (answers) {
        json_t *answer = json_pack("{sO* sO}", "ask", json_object_get(body, "ask"), "error",
                                   json_object_get(outcome, "reason"));

        staff->owner.answered(staff->owner.context, answer);
        json_decref(answer);
    }
    staff->owner.ended(staff->owner.context, order, outcome, false);
    json_decref(outcome);
}

void staff_refuse(struct staff *staff, struct frame *order, json_t *outcome)
{
    report_failure(staff, frame_ref(order), is_door(order), outcome);
    frame_unref(order);
}

static bool is_dead(const struct hand *hand)
{
    return !hand->channel && !ev_is_active(&hand->process);
}

static void bury(struct hand *hand)
{
    struct staff *staff = hand->staff;
    struct frame *order = frame_ref(hand->order);
    bool answers = hand->owes_answer;
    char *end =
        hand->room ? xstrdup("was killed or stopped") : process_describe_end(hand->process.rstatus);
    char *reason = xasprintf("the process that watched over it %s", end);
    bool has_given_up = !hand->room && WIFEXITED(hand->process.rstatus);
    json_t *outcome = task_unknown_outcome(has_given_up ? STATUS_ERROR : STATUS_SIGNAL + SIGKILL,
                                           reason, hand->began);

    destroy_hand(hand);
    report_failure(staff, order, answers, outcome);
    frame_unref(order);
    free(reason);
    free(end);
}

static bool is_runner(void *context, const struct relative *relative)
{
    const struct staff *staff = context;

    for (size_t i = 0; i < staff->hands.count; i++) {
        const struct hand *hand = queue_at(&staff->hands, i);

        if (ev_is_active(&hand->process) && hand->process.pid == relative->pid)
            return true;
    }
    return false;
}

/* The processes of dead runners' jobs have become this one's. */
static void on_cull(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct staff *staff = watcher->data;

    if (family_cull(is_runner, staff, staff->cull_began))
        return;
    ev_timer_stop(loop, watcher);
    for (size_t i = staff->hands.count; i-- > 0;)
        if (is_dead(queue_at(&staff->hands, i)))
            bury(queue_at(&staff->hands, i));
}

static void check_dead(struct hand *hand)
{
    if (!is_dead(hand))
        return;
    if (hand->order && hand->room) {
        bury(hand);
    } else if (hand->order) {
        hand->staff->cull_began = ev_time();
        ev_timer_start(hand->staff->loop, &hand->staff->cull);
    } else {
        destroy_hand(hand);
    }
}

/* A runner leaves when its link closes. */
static void let_go(struct hand *hand)
{
    ev_timer_stop(hand->staff->loop, &hand->patience);
    channel_destroy(hand->channel);
    hand->channel = NULL;
    check_dead(hand);
}

static void on_closed(void *context, const char *why)
{
    let_go(context);
}

static void on_patience(struct ev_loop *loop, ev_timer *watcher, int events)
{
    let_go(watcher->data);
}

static void on_exited(struct ev_loop *loop, ev_child *watcher, int events)
{
    reaper_stop(loop, watcher);
    check_dead(watcher->data);
}

static void on_frame(void *context, struct frame *frame)
{
    struct hand *hand = context;
    struct staff *staff = hand->staff;
    struct frame *order = hand->order;
    json_t *body = frame_body(frame);

    if (!order || !body || !(is_door(frame) || json_is_object(json_object_get(body, "outcome")))) {
        let_go(hand);
        return;
    }
    if (hand->owes_answer) {
        json_t *answer =
            json_pack("{sO* ss}", "ask", json_object_get(frame_body(order), "ask"),
                      json_object_get(body, "line") ? "line" : "error",
                      wire_name(body, json_object_get(body, "line") ? "line" : "error"));

        staff->owner.answered(staff->owner.context, answer);
        json_decref(answer);
        hand->owes_answer = false;
    }
    if (is_door(frame))
        return;
    hand->order = NULL;
    staff->owner.ended(staff->owner.context, order, json_object_get(body, "outcome"),
                       !wire_bool(body, "spent"));
    frame_unref(order);
    hand->patience.repeat = IDLE_SECONDS;
    if (staff->hurries || wire_bool(body, "spent"))
        let_go(hand);
    else
        ev_timer_again(staff->loop, &hand->patience);
}

static void tell(const struct hand *hand, int type, json_t *body)
{
    struct frame *frame = frame_create(type, 0, 0, body, NULL, 0);

    channel_send(hand->channel, frame);
    frame_unref(frame);
}

/* It is this very program, even if the file has been replaced. Returns the link to it. */
static int start_runner(const struct staff *staff, pid_t *pid, struct error *error)
{
    char *argv[] = {staff->program, "node", "--runner", NULL};
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_system(error, "cannot make a socket");
    *pid = process_start(&(struct process_setting){
        "/proc/self/exe", argv, .stdio = {ends[1], PROCESS_NULL, PROCESS_NULL}, .new_session = true,
        .outlives_parent = true, .open_files = &staff->open_files});
    if (*pid < 0) {
        error_system(error, "cannot start a process");
        close(ends[0]);
    }
    close(ends[1]);
    return *pid < 0 ? -1 : ends[0];
}

static struct hand *hire(struct staff *staff, struct room *room, struct error *error)
{
    struct scratch *scratch = room ? NULL : scratch_create(error);
    pid_t pid = 0;

    if (!room && !scratch)
        return NULL;
    int link = room ? room->start(room, error) : start_runner(staff, &pid, error);
    struct hand *hand = xmalloc(sizeof *hand);
    *hand = (struct hand){staff, room, scratch, .budget = LONGEST_WORD};
    ev_child_init(&hand->process, on_exited, pid, 0);
    ev_init(&hand->patience, on_patience);
    hand->process.data = hand->patience.data = hand;
    if (link < 0) {
        destroy_hand(hand);
        return NULL;
    }
    if (!room)
        reaper_start(staff->loop, &hand->process);
    hand->channel =
        channel_create(staff->loop, link, link, (struct channel_owner){on_frame, on_closed, hand});
    channel_limit(hand->channel, &hand->budget);
    queue_push(&staff->hands, hand);
    json_t *setup =
        room ? json_pack("{sO sO*}", "devices", room->devices, "topology", staff->topology)
             : json_pack("{so so}", "folder", wire_from_text(scratch_path(scratch)), "spare",
                         wire_from_text(scratch_staged_path(scratch)));
    json_object_update_missing(setup, staff->setup);
    tell(hand, POOL_NODE, setup);
    return hand;
}

static struct hand *find_idle(const struct staff *staff, const struct room *room)
{
    for (size_t i = 0; i < staff->hands.count; i++) {
        struct hand *hand = queue_at(&staff->hands, i);

        if (!hand->order && hand->channel && hand->room == room &&
            (room || ev_is_active(&hand->process)))
            return hand;
    }
    return NULL;
}

/* Its user can stop a runner, which must not lift the job's limit. */
static void expect_end(struct hand *hand, double seconds)
{
    struct ev_loop *loop = hand->staff->loop;

    if (!hand->room)
        return;
    seconds +=
        OVERDUE_SECONDS +
        (is_door(hand->order) ? 0 : MIN(task_grace(frame_body(hand->order)), SITE_MOST_GRACE));
    if (ev_is_active(&hand->patience) && ev_timer_remaining(loop, &hand->patience) < seconds)
        return;
    hand->patience.repeat = seconds;
    ev_timer_again(loop, &hand->patience);
}

void staff_assign(struct staff *staff, struct frame *order, struct frame *script, struct room *room)
{
    struct hand *hand = find_idle(staff, room);
    struct error error;

    if (!hand && !(hand = hire(staff, room, &error))) {
        staff_refuse(staff, order, task_unknown_outcome(STATUS_ERROR, error.text, ev_time()));
        return;
    }
    ev_timer_stop(staff->loop, &hand->patience);
    if (script && script != hand->script) {
        frame_unref(hand->script);
        channel_send(hand->channel, hand->script = frame_ref(script));
    }
    hand->order = frame_ref(order);
    hand->id = wire_name(frame_body(order), "id");
    hand->attempt = attempt_of(order);
    hand->owes_answer = is_door(order);
    hand->began = ev_now(staff->loop);
    channel_send(hand->channel, order);
    if (wire_real(frame_body(order), "time_limit") > 0)
        expect_end(hand, wire_real(frame_body(order), "time_limit"));
}

/* Launchers that run on this node have agents of their own, with no runner above them. */
static void publish_blueprint(struct staff *staff, const char *relay)
{
    if (!staff->topology || !(staff->shelf = scratch_create(&(struct error){0})))
        return;
    char *xml = wire_to_text(staff->topology);
    blueprint_publish(scratch_path(staff->shelf), relay, xml);
    free(xml);
}

struct staff *staff_create(struct ev_loop *loop, const struct daemon_setting *daemon,
                           const json_t *inventory, struct staff_owner owner)
{
    struct staff *staff = xmalloc(sizeof *staff);

    *staff = (struct staff){loop, owner, .program = process_own_path()};
    staff->setup =
        json_pack("{so so so sb sO}", "node", wire_from_text(daemon->node), "relay",
                  wire_from_text(daemon->relay), "program", wire_from_text(staff->program), "binds",
                  wire_bool(inventory, "binds"), "devices",
                  json_object_get(json_object_get(inventory, "hardware"), "devices"));
    if (wire_bool(inventory, "binds"))
        staff->topology =
            json_incref(json_object_get(json_object_get(inventory, "hardware"), "topology"));
    if (!daemon->charter)
        publish_blueprint(staff, daemon->relay);
    getrlimit(RLIMIT_NOFILE, &staff->open_files);
    rlim_t most = staff->open_files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    ev_timer_init(&staff->cull, on_cull, 0, CULL_SECONDS);
    staff->cull.data = staff;
    return staff;
}

void staff_destroy(struct staff *staff)
{
    if (!staff)
        return;
    ev_timer_stop(staff->loop, &staff->cull);
    family_sweep();
    while (staff->hands.count > 0)
        destroy_hand(queue_at(&staff->hands, 0));
    queue_release(&staff->hands);
    if (staff->shelf)
        scratch_remove(staff->shelf);
    scratch_destroy(staff->shelf);
    json_decref(staff->topology);
    json_decref(staff->setup);
    free(staff->program);
    free(staff);
}

bool staff_id_covers(const char *id, const char *other)
{
    size_t length = strlen(id);

    return strncmp(other, id, length) == 0 && (other[length] == '\0' || other[length] == '.');
}

static bool serves(const struct hand *hand, const char *id)
{
    return hand->order && staff_id_covers(id, hand->id);
}

bool staff_kill_ends(const json_t *kill)
{
    const json_t *signal = json_object_get(kill, "signal");

    return json_string_length(signal) == 0 && json_integer_value(signal) <= 0;
}

void staff_kill(struct staff *staff, struct frame *kill)
{
    for (size_t i = 0; i < staff->hands.count; i++) {
        struct hand *hand = queue_at(&staff->hands, i);

        if (!hand->channel || !serves(hand, wire_name(frame_body(kill), "id")))
            continue;
        channel_send(hand->channel, kill);
        if (staff_kill_ends(frame_body(kill)))
            expect_end(hand, 0);
    }
}

void staff_dismiss(struct staff *staff, const struct room *room)
{
    for (size_t i = 0; i < staff->hands.count; i++) {
        struct hand *hand = queue_at(&staff->hands, i);

        if (hand->room == room && hand->order) {
            tell(hand, POOL_LEAVE, NULL);
            expect_end(hand, 0);
        }
    }
}

void staff_vacate(struct staff *staff, const struct room *room)
{
    for (size_t i = staff->hands.count; i-- > 0;)
        if (((struct hand *)queue_at(&staff->hands, i))->room == room)
            let_go(queue_at(&staff->hands, i));
}

bool staff_serves(const struct staff *staff, const char *id)
{
    for (size_t i = 0; i < staff->hands.count; i++)
        if (serves(queue_at(&staff->hands, i), id))
            return true;
    return false;
}

void staff_hurry(struct staff *staff)
{
    staff->hurries = true;
    for (size_t i = staff->hands.count; i-- > 0;) {
        struct hand *hand = queue_at(&staff->hands, i);

        if (!hand->order)
            let_go(hand);
        else if (hand->channel)
            tell(hand, POOL_LEAVE, NULL);
    }
}

bool staff_is_gone(const struct staff *staff)
{
    return staff->hands.count == 0;
}

void staff_forget_asks(struct staff *staff)
{
    for (size_t i = 0; i < staff->hands.count; i++)
        ((struct hand *)queue_at(&staff->hands, i))->owes_answer = false;
}

/* The first of those that run it, or NULL. */
static const struct hand *find_busy(const struct staff *staff, const char *id, int attempt)
{
    for (size_t i = 0; i < staff->hands.count; i++) {
        const struct hand *hand = queue_at(&staff->hands, i);

        if (hand->order && hand->attempt == attempt && strcmp(hand->id, id) == 0)
            return hand;
    }
    return NULL;
}

bool staff_runs(const struct staff *staff, const char *id, int attempt)
{
    return find_busy(staff, id, attempt) != NULL;
}

json_t *staff_list(const struct staff *staff)
{
    json_t *running = json_array();

    for (size_t i = 0; i < staff->hands.count; i++) {
        const struct hand *hand = queue_at(&staff->hands, i);

        if (hand->order && find_busy(staff, hand->id, hand->attempt) == hand)
            json_array_append_new(running,
                                  json_pack("{ss si}", "id", hand->id, "attempt", hand->attempt));
    }
    return running;
}
