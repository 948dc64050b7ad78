#include "launcher/site/suites.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/node/task.h"
#include "launcher/pool/protocol.h"
#include "launcher/protocol.h"
#include "launcher/site/estate.h"

#define IDLE_SECONDS 2.0
#define REUSE_SECONDS 30.0 /* after which a user's groups are looked up again */

enum {
    MOST_WORKS = 2048 /* of one job at a time */
};

/* A script, or a step's door. */
struct work {
    int slot;
    struct frame *order;
    struct frame *script;
    json_t *windows;
    bool is_assigned;
    bool is_tuned;
};

struct suite {
    struct room room;
    struct suites *suites;
    struct confinement confinement;
    ev_io guard;
    ev_timer idle;
    double since;
    char *job;   /* NULL between two */
    int attempt; /* of its script, or 0 */
    json_t *outcome;
    struct queue works;
    int unprepared; /* orders that the guard has yet to answer */
    bool is_over;
    bool is_ending;
    bool is_spent;
    bool is_lost; /* its guard */
};

struct suites {
    struct ev_loop *loop;
    const struct charter *charter;
    int warden;
    struct estate *estate;
    struct staff *staff;
    suites_ended_fn *ended;
    void *context;
    struct queue all;
    int last_slot;
    ev_prepare review;
};

static const char *id_of(const struct work *work)
{
    return wire_name(frame_body(work->order), "id");
}

/* A step that opens its door again gets no more windows. */
static json_t *find_windows(const struct suite *suite, const char *id)
{
    const struct work *work;

    for (size_t i = 0; (work = queue_at(&suite->works, i)); i++)
        if (work->windows && strcmp(id_of(work), id) == 0)
            return work->windows;
    return NULL;
}

static void destroy_work(struct suite *suite, struct work *work)
{
    queue_remove(&suite->works, work);
    if (work->windows && !find_windows(suite, id_of(work)))
        estate_return_windows(suite->suites->estate, work->windows);
    json_decref(work->windows);
    frame_unref(work->order);
    frame_unref(work->script);
    free(work);
}

static void destroy_suite(struct suite *suite)
{
    struct suites *suites = suite->suites;

    queue_remove(&suites->all, suite);
    while (suite->works.count > 0)
        destroy_work(suite, queue_at(&suite->works, 0));
    queue_release(&suite->works);
    ev_io_stop(suites->loop, &suite->guard);
    ev_timer_stop(suites->loop, &suite->idle);
    close(suite->guard.fd);
    json_decref(suite->room.devices);
    json_decref(suite->outcome);
    free(suite->job);
    free(suite);
}

static void give_up(struct suite *suite)
{
    staff_vacate(suite->suites->staff, &suite->room);
    destroy_suite(suite);
}

/* A guard that takes no order is given up, which shows as its loss. */
static void command(const struct suite *suite, const struct guard_order *order, int passed)
{
    if (orders_send(suite->guard.fd, order, sizeof *order, passed) < 0)
        shutdown(suite->guard.fd, SHUT_RDWR);
}

static int start_runner(struct room *room, struct error *error)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_system(error, "cannot make a socket");
    command((struct suite *)room, &(struct guard_order){GUARD_HIRE}, ends[1]);
    close(ends[1]);
    return ends[0];
}

static void refuse(struct suites *suites, struct frame *order, int status, const char *reason)
{
    staff_refuse(suites->staff, order, task_unknown_outcome(status, reason, ev_time()));
}

/* Those that wait for the guard, and belong to the ID; with NULL, the doors among them. */
static void refuse_waiting(struct suite *suite, const char *id, int status, const char *reason)
{
    for (size_t i = suite->works.count; i-- > 0;) {
        const struct work *work = queue_at(&suite->works, i);

        if (!work->is_assigned && (id ? staff_id_covers(id, id_of(work)) : !work->script))
            refuse(suite->suites, work->order, status, reason);
    }
}

static const char *frequency_of(const struct work *work)
{
    return wire_name(work->script ? json_object_get(frame_body(work->script), "script")
                                  : frame_body(work->order),
                     "frequency");
}

/* One at a time, so that neither side ever finds the socket full. */
static void prepare_next(struct suite *suite)
{
    for (size_t i = 0; suite->unprepared == 0 && i < suite->works.count; i++) {
        struct work *work = queue_at(&suite->works, i);
        struct guard_order order = {GUARD_PREPARE, work->slot};

        if (work->is_assigned)
            continue;
        snprintf(order.job, sizeof order.job, "%s", suite->job);
        snprintf(order.frequency, sizeof order.frequency, "%s", frequency_of(work));
        snprintf(order.cpus, sizeof order.cpus, "%s",
                 wire_name(json_object_get(frame_body(work->order), "grant"), "cpus"));
        work->is_tuned = *order.frequency;
        suite->unprepared++;
        command(suite, &order, -1);
    }
}

static void assign(struct suite *suite, struct work *work, const char *note)
{
    if (work->windows || work->is_tuned) {
        json_t *body = json_deep_copy(frame_body(work->order));
        int type = frame_type(work->order);

        json_object_set(json_object_get(body, "grant"), "windows", work->windows);
        json_object_set_new(body, "tuned", wire_from_text(note));
        frame_unref(work->order);
        work->order = frame_create(type, 0, 0, body, NULL, 0);
    }
    work->is_assigned = true;
    staff_assign(suite->suites->staff, work->order, work->script, &suite->room);
}

static void take_prepared(struct suite *suite, const struct guard_report *report)
{
    struct work *work;

    suite->unprepared--;
    for (size_t i = 0; (work = queue_at(&suite->works, i)) && work->slot != report->slot; i++)
        continue;
    if (report->has_failed) {
        char *reason = xasprintf("the node cannot run it: %s", report->text);

        refuse_waiting(suite, suite->job, STATUS_ERROR, reason);
        suite->is_over |= report->drains;
        free(reason);
    } else if (work) {
        assign(suite, work, report->text);
    }
}

static void take_end(struct suite *suite, const struct guard_report *report)
{
    struct suites *suites = suite->suites;
    json_t *outcome = suite->outcome ? suite->outcome : json_object();
    char *job = suite->job;
    int attempt = suite->attempt;

    if (report->ran_out_of_memory && wire_int(outcome, "exit_status") &&
        !json_object_get(outcome, "reason"))
        json_object_set_new(outcome, "reason", json_string("memory"));
    suite->job = NULL;
    suite->outcome = NULL;
    suite->attempt = 0;
    suite->is_over = suite->is_ending = false;
    if (report->has_kept && !report->has_failed)
        ev_timer_again(suites->loop, &suite->idle);
    else
        give_up(suite);
    if (attempt || report->drains)
        suites->ended(suites->context, job, attempt, outcome, report->drains ? report->text : NULL);
    json_decref(outcome);
    free(job);
}

static void on_report(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct suite *suite = watcher->data;
    struct guard_report report;

    if (orders_receive(watcher->fd, &report, sizeof report, &(int){0}) < 0) {
        ev_io_stop(loop, watcher);
        suite->is_lost = suite->is_over = true;
    } else if (report.verb == GUARD_PREPARE) {
        take_prepared(suite, &report);
    } else {
        take_end(suite, &report);
    }
}

static void on_idle(struct ev_loop *loop, ev_timer *watcher, int events)
{
    give_up(watcher->data);
}

static void end(struct suite *suite)
{
    const struct suites *suites = suite->suites;
    bool keeps = !suite->is_spent && !suites->charter->prolog && !suites->charter->epilog &&
                 ev_now(suites->loop) - suite->since < REUSE_SECONDS;

    if (!keeps)
        staff_vacate(suites->staff, &suite->room);
    suite->is_ending = true;
    command(suite, &(struct guard_order){GUARD_END, .keeps = keeps}, -1);
}

static void on_review(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    struct suites *suites = watcher->data;

    for (size_t i = suites->all.count; i-- > 0;) {
        struct suite *suite = queue_at(&suites->all, i);

        if (suite->is_lost && suite->job) {
            refuse_waiting(suite, suite->job, STATUS_ERROR, "the node's guard has ended");
            staff_vacate(suites->staff, &suite->room);
        }
        if (suite->is_lost)
            take_end(suite, &(struct guard_report){
                                .drains = suite->job && suites->charter->epilog,
                                .text = "a job's guard has ended, and its epilog has not run"});
        else if (suite->is_over && !suite->is_ending && suite->works.count == 0)
            end(suite);
        else
            prepare_next(suite);
    }
}

static struct suite *open_suite(struct suites *suites, const struct confinement *confinement,
                                const json_t *entry, struct error *error)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
        error_system(error, "cannot make a socket");
        return NULL;
    }
    orders_send(suites->warden, confinement, sizeof *confinement, ends[1]);
    close(ends[1]);
    struct suite *suite = xmalloc(sizeof *suite);
    *suite = (struct suite){{start_runner, estate_show_devices(suites->estate, entry)},
                            suites,
                            .since = ev_now(suites->loop)};
    memcpy(&suite->confinement, confinement, sizeof *confinement);
    ev_io_init(&suite->guard, on_report, ends[0], EV_READ);
    ev_timer_init(&suite->idle, on_idle, 0, IDLE_SECONDS);
    suite->guard.data = suite->idle.data = suite;
    ev_io_start(suites->loop, &suite->guard);
    queue_push(&suites->all, suite);
    return suite;
}

static bool is_same(const struct confinement *a, const struct confinement *b)
{
    return a->uid == b->uid && a->memory == b->memory && strcmp(a->cpus, b->cpus) == 0 &&
           strcmp(a->rdma, b->rdma) == 0 && memcmp(a->hidden, b->hidden, sizeof a->hidden) == 0;
}

/* The job's own, or else one that is idle, or else a new one. */
static struct suite *find_suite(struct suites *suites, const json_t *order, bool is_script,
                                struct error *error)
{
    const json_t *entry = json_object_get(order, is_script ? "grant" : "job");
    const char *id = wire_name(order, "id");
    struct confinement confinement;
    struct suite *chosen = NULL;

    if (estate_confine(suites->estate, entry, &confinement, error) < 0)
        return NULL;
    confinement.uid = (uid_t)wire_int64(order, "uid");
    for (size_t i = 0; i < suites->all.count; i++) {
        struct suite *suite = queue_at(&suites->all, i);

        if (suite->is_over || !is_same(&suite->confinement, &confinement))
            continue;
        if (!suite->job)
            chosen = suite;
        else if (!is_script && staff_id_covers(suite->job, id))
            return suite;
    }
    if (chosen || (chosen = open_suite(suites, &confinement, entry, error))) {
        ev_timer_stop(suites->loop, &chosen->idle);
        chosen->job = xstrndup(id, strcspn(id, "."));
    }
    return chosen;
}

void suites_assign(struct suites *suites, struct frame *order, struct frame *script)
{
    const json_t *body = frame_body(order);
    int64_t wanted = wire_int64(body, "windows");
    struct error error;
    struct suite *suite = find_suite(suites, body, script != NULL, &error);
    int result = suite ? 0 : -1;
    json_t *windows = NULL;

    if (suite && suite->works.count >= MOST_WORKS)
        result = error_set(&error, "a job may have %d steps on a node at a time", MOST_WORKS);
    else if (suite && wanted &&
             !(windows = json_incref(find_windows(suite, wire_name(body, "id")))))
        result = (windows = estate_take_windows(suites->estate, wanted, &error)) ? 0 : -1;
    if (result < 0) {
        refuse(suites, order, STATUS_ERROR, error.text);
        return;
    }
    struct work *work = xmalloc(sizeof *work);
    suites->last_slot = suites->last_slot % (1 << 30) + 1;
    *work = (struct work){suites->last_slot, frame_ref(order), script ? frame_ref(script) : NULL,
                          windows};
    queue_push(&suite->works, work);
    if (script)
        suite->attempt = wire_int(body, "attempt");
}

/* A script's end is its job's, so its steps on this node go with it. */
static void finish(struct suite *suite, struct work *work, json_t *outcome)
{
    struct suites *suites = suite->suites;
    char *id = xstrdup(id_of(work));
    bool is_script = work->script;

    if (work->is_tuned)
        command(suite, &(struct guard_order){GUARD_RESTORE, work->slot}, -1);
    destroy_work(suite, work);
    if (is_script) {
        suite->outcome = json_incref(outcome);
        suite->is_over = true;
        staff_dismiss(suites->staff, &suite->room);
    } else {
        suites->ended(suites->context, id, 0, outcome, NULL);
    }
    free(id);
}

void suites_note_end(struct suites *suites, struct frame *order, json_t *outcome, bool is_clean)
{
    for (size_t i = 0; i < suites->all.count; i++) {
        struct suite *suite = queue_at(&suites->all, i);
        struct work *work;

        for (size_t k = 0; (work = queue_at(&suite->works, k)); k++)
            if (work->order == order) {
                suite->is_spent |= !is_clean;
                finish(suite, work, outcome);
                return;
            }
    }
    suites->ended(suites->context, wire_name(frame_body(order), "id"),
                  wire_int(frame_body(order), "attempt"), outcome, NULL);
}

static struct suite *next_busy(const struct suites *suites, size_t *index)
{
    struct suite *suite = NULL;

    while (suites && (suite = queue_at(&suites->all, (*index)++)) && !suite->job)
        continue;
    return suite;
}

void suites_kill(struct suites *suites, const json_t *kill)
{
    const char *id = wire_name(kill, "id");
    struct suite *suite;

    for (size_t i = 0; staff_kill_ends(kill) && (suite = next_busy(suites, &i));) {
        suite->is_over |= strcmp(suite->job, id) == 0;
        refuse_waiting(suite, id, STATUS_SIGNAL + SIGTERM, "cancelled");
    }
}

bool suites_serve(const struct suites *suites, const char *id)
{
    const struct suite *suite;

    for (size_t i = 0; (suite = next_busy(suites, &i));)
        if (strcmp(suite->job, id) == 0)
            return true;
    return false;
}

bool suites_run(const struct suites *suites, const char *id, int attempt)
{
    const struct suite *suite;

    for (size_t i = 0; attempt > 0 && (suite = next_busy(suites, &i));)
        if (suite->attempt == attempt && strcmp(suite->job, id) == 0)
            return true;
    return false;
}

void suites_list(const struct suites *suites, json_t *running)
{
    const struct suite *suite;

    for (size_t i = 0; (suite = next_busy(suites, &i));)
        if (!staff_runs(suites->staff, suite->job, suite->attempt))
            json_array_append_new(
                running, json_pack("{ss si}", "id", suite->job, "attempt", suite->attempt));
}

void suites_forget_asks(struct suites *suites)
{
    struct suite *suite;

    for (size_t i = 0; (suite = next_busy(suites, &i));)
        refuse_waiting(suite, NULL, STATUS_ERROR, "the link to the controller was lost");
}

struct suites *suites_create(struct ev_loop *loop, const struct charter *charter, int warden,
                             const json_t *inventory, struct staff *staff, suites_ended_fn *ended,
                             void *context)
{
    struct suites *suites = xmalloc(sizeof *suites);

    *suites =
        (struct suites){loop, charter, warden, estate_create(inventory), staff, ended, context};
    ev_prepare_init(&suites->review, on_review);
    ev_set_priority(&suites->review, EV_MAXPRI); /* before the daemon sends its news */
    suites->review.data = suites;
    ev_prepare_start(loop, &suites->review);
    return suites;
}

void suites_destroy(struct suites *suites)
{
    if (!suites)
        return;
    ev_prepare_stop(suites->loop, &suites->review);
    while (suites->all.count > 0)
        destroy_suite(queue_at(&suites->all, 0));
    queue_release(&suites->all);
    estate_destroy(suites->estate);
    free(suites);
}
