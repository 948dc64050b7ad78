#include "launcher/pool/hold.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/token.h"
#include "base/wire.h"
#include "launcher/pool/clusters.h"
#include "launcher/pool/link.h"
#include "launcher/pool/route.h"
#include "launcher/protocol.h"
#include "launcher/tree/roll.h"

#define FIRST_PAUSE 0.1
#define LONGEST_PAUSE 3.0
#define RELEASE_SECONDS 60.0 /* for which a result waits for a cluster's controller */
#define COURIER_HOURS 24     /* and then in the background */

struct hold {
    struct pool_link *link; /* NULL while musterd is away */
    char *cluster;          /* or NULL */
    bool was_picked;        /* from several */
    char *frequency;
    char *token;
    json_t *granted; /* the reply */
    char *waiting_for;
    char *revocation; /* its reason */

    struct ev_loop *loop;
    ev_io readable;
    ev_timer retry;
    bool is_quiet;
    void (*revoked)(void *context, const char *reason);
    void (*signalled)(void *context, int number);
    void *context;
};

static void take_signal(const struct hold *hold, const json_t *body)
{
    int number;

    if (quantity_parse_signal(wire_name(body, "signal"), &number, &(struct error){0}) < 0)
        return;
    if (hold->signalled)
        hold->signalled(hold->context, number);
    else
        kill(getpid(), number);
}

static void take_news(void *context, struct frame *frame)
{
    struct hold *hold = context;
    char *text = wire_text(frame_body(frame), frame_type(frame) == POOL_REVOKE ? "reason" : "why");
    char **kept = frame_type(frame) == POOL_REVOKE ? &hold->revocation : &hold->waiting_for;

    if (frame_type(frame) == POOL_WAITING && !hold->is_quiet &&
        (!*kept || strcmp(*kept, text) != 0))
        fprintf(stderr, "muster: %s%s%s waits: %s\n", wire_name(frame_body(frame), "id"),
                hold->was_picked ? " on " : "", hold->was_picked ? hold->cluster : "", text);
    free(*kept);
    *kept = text;
}

/* Takes the reference to the body. A link that breaks is closed. */
static json_t *ask(struct hold *hold, int type, json_t *body, struct error *error)
{
    json_t *reply = pool_link_ask(hold->link, type, body, NULL, 0, take_news, hold, error);

    if (!reply && pool_link_is_broken(hold->link)) {
        pool_link_close(hold->link);
        hold->link = NULL;
    }
    return reply;
}

static json_t *identify(const struct hold *hold)
{
    return json_pack("{ss ss}", "id", hold_id(hold), "token", hold->token);
}

/* One attempt. A refusal means that the pool has given the resources away. */
static void resume(struct hold *hold)
{
    struct error error;

    if (!(hold->link = pool_link_try(&error)))
        return;
    json_t *reply = ask(hold, POOL_RESUME, identify(hold), &error);
    if (!reply && hold->link && !hold->revocation)
        hold->revocation = xstrdup(error.text);
    json_decref(reply);
}

static json_t *describe(const char *token, const struct request *request,
                        const struct demand *demand)
{
    const char *command = request->parts->argv.count ? request->parts->argv.items[0] : NULL;
    const char *program = command ? basename(command) : NULL;
    const char *within = getenv(POOL_JOB_VARIABLE);

    return json_pack(
        "{ss* so so so so sf so so so so si sb ss*}", "token", token, "command",
        wire_from_text(command), "directory", wire_from_text(request->parts->directory), "name",
        wire_from_text(request->name ? request->name : program), "demand", demand_to_json(demand),
        "time_limit", request->time_limit, "partition", wire_from_text(request->partition),
        "reservation", wire_from_text(request->reservation), "account",
        wire_from_text(request->account), "comment", wire_from_text(request->comment), "priority",
        request->priority, "immediate", request->immediate, "within",
        within && *within ? within : NULL);
}

/* While the pool's address stands, its musterd may come back, and the token finds the job again. */
static int await_pool(struct hold *hold, struct error *error)
{
    if (hold->cluster ? getenv(POOL_JOB_VARIABLE) : getenv(POOL_RELAY_VARIABLE))
        return (hold->link = pool_link_open(error)) ? 0 : -1;
    if (hold->cluster)
        fprintf(stderr, "muster: the cluster %s is away; waiting for it\n", hold->cluster);
    else
        fputs("muster: the pool is away; waiting for 'muster pool start' to bring it back\n",
              stderr);
    do
        usleep((useconds_t)(2 * FIRST_PAUSE * 1e6));
    while (!(hold->link = pool_link_try(error)) && pool_exists());
    return hold->link ? 0 : -1;
}

/* Closing the link takes the request out of the queue. */
static void await_grant(struct hold *hold, const struct request *request,
                        const struct demand *demand, struct error *error)
{
    double deadline = request->patience > 0 ? route_clock() + request->patience : 0;

    do {
        pool_link_set_deadline(hold->link, deadline);
        hold->granted = ask(hold, POOL_HOLD, describe(hold->token, request, demand), error);
        if (!hold->link && deadline > 0 && route_clock() >= deadline) {
            error_set(error, "the resources have not come free in %g s", request->patience);
            return;
        }
    } while (!hold->link && await_pool(hold, error) == 0);
}

int hold_choose(const struct request *request, const struct demand *demand, struct error *error)
{
    const char *home = getenv(SITE_HOME_VARIABLE);

    if (!getenv(POOL_JOB_VARIABLE))
        return clusters_pick(describe(NULL, request, demand), error);
    if (request->within || !home)
        return 0;
    clusters_enter(home);
    return !clusters_leave_home(request->clusters)
               ? 0
               : error_set(error, "inside a job, a launch stays in the job's own cluster; 'muster "
                                  "batch -M' reaches others");
}

struct hold *hold_take(const struct request *request, const struct demand *demand,
                       struct error *error)
{
    bool is_step = getenv(POOL_JOB_VARIABLE);

    if (is_step && (request->partition || request->reservation)) {
        error_set(error, "inside a job, the partition and the reservation are the job's own");
        return NULL;
    }
    bool was_picked = !is_step && clusters_are_several();
    if (hold_choose(request, demand, error) < 0)
        return NULL;
    struct hold *hold = xcalloc(1, sizeof *hold);
    hold->was_picked = was_picked;
    hold->is_quiet = request->quiet;
    hold->token = token_create(32);
    hold->frequency = request->frequency ? xstrdup(request->frequency) : NULL;
    if ((hold->cluster = pool_cluster()))
        clusters_enter(hold->cluster);
    if ((hold->link = pool_link_open(error)) ||
        (is_step && !hold->cluster && !getenv(POOL_RELAY_VARIABLE) && await_pool(hold, error) == 0))
        await_grant(hold, request, demand, error);
    if (hold->granted)
        return hold;
    hold_release(hold, NULL);
    return NULL;
}

static void leave_word(const struct hold *hold, const json_t *release)
{
    char *folder = pool_folder();
    char *path = xasprintf("%s/" POOL_OUTCOMES_FOLDER "/%s", folder, hold_id(hold));
    char *text = xcheck(json_dumps(release, JSON_COMPACT));
    struct error error;

    if (pool_exists())
        file_make_parents(path);
    if (pool_exists() && file_replace(path, text, strlen(text), &error) < 0)
        fprintf(stderr, "muster: the pool is down, and will not learn how %s has ended: %s\n",
                hold_id(hold), error.text);
    free(text);
    free(path);
    free(folder);
}

static void tell_again(struct hold *hold, json_t *release)
{
    resume(hold);
    if (hold->link)
        json_decref(ask(hold, POOL_RELEASE, json_incref(release), &(struct error){0}));
}

/* A launch ignores these by now, but those that are blocked stay pending all the same. */
static void block_interrupts(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

static bool is_interrupted(void)
{
    sigset_t pending;

    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}

/* The courier keeps no pipe or terminal, so nobody waits for it. */
static bool send_courier(struct hold *hold, json_t *release)
{
    double deadline = route_clock() + COURIER_HOURS * 3600;
    pid_t pid = fork();
    sigset_t none;

    if (pid != 0)
        return pid > 0;
    sigemptyset(&none);
    if (daemon(1, 0) == 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0) {
        signal(SIGTERM, SIG_DFL);
        syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
        for (; !hold->link && route_clock() < deadline; tell_again(hold, release))
            sleep(1);
    }
    _exit(0);
}

/* A user can leave nothing in a cluster's state folder. */
static void insist(struct hold *hold, json_t *release)
{
    double deadline = route_clock() + RELEASE_SECONDS;

    block_interrupts();
    fprintf(stderr,
            "muster: the cluster %s is away; waiting up to %g s to tell it how %s has ended\n",
            hold->cluster, RELEASE_SECONDS, hold_id(hold));
    while (!hold->link && route_clock() < deadline && !is_interrupted()) {
        usleep((useconds_t)(2 * FIRST_PAUSE * 1e6));
        tell_again(hold, release);
    }
    if (hold->link)
        return;
    if (send_courier(hold, release))
        fprintf(stderr, "muster: a process stays for up to %d hours to tell it\n", COURIER_HOURS);
    else
        fprintf(stderr, "muster: the cluster will count %s as cancelled\n", hold_id(hold));
}

static void give_back(struct hold *hold, json_t *outcome)
{
    json_t *release = identify(hold);
    struct error ignored;

    json_object_set_new(release, "outcome", outcome);
    if (hold->link)
        json_decref(ask(hold, POOL_RELEASE, json_incref(release), &ignored));
    if (!hold->link)
        tell_again(hold, release);
    if (!hold->link && hold->cluster)
        insist(hold, release);
    else if (!hold->link)
        leave_word(hold, release);
    json_decref(release);
}

void hold_release(struct hold *hold, json_t *outcome)
{
    if (!hold) {
        json_decref(outcome);
        return;
    }
    if (outcome)
        give_back(hold, outcome);
    pool_link_close(hold->link);
    free(hold->cluster);
    free(hold->frequency);
    json_decref(hold->granted);
    free(hold->token);
    free(hold->waiting_for);
    free(hold->revocation);
    free(hold);
}

const char *hold_id(const struct hold *hold)
{
    return wire_name(hold->granted, "id");
}

const json_t *hold_grant(const struct hold *hold)
{
    return json_object_get(hold->granted, "grant");
}

const char *hold_cluster(const struct hold *hold)
{
    return hold->cluster;
}

const char *hold_partition(const struct hold *hold)
{
    return json_string_value(json_object_get(hold->granted, "partition"));
}

double hold_time_limit(const struct hold *hold)
{
    return json_number_value(json_object_get(hold->granted, "time_limit"));
}

static int read_door(const json_t *door, json_t *targets, struct error *error)
{
    json_t *target = roll_read_announcement(wire_name(door, "line"));

    if (target)
        return json_object_set_new(targets, wire_name(door, "node"), target);
    char *why = wire_text(door, json_object_get(door, "error") ? "error" : "line");
    error_set(error, "cannot start on %s: %s", wire_name(door, "node"), why);
    free(why);
    return -1;
}

/* Takes the reference to the body. It asks again when musterd has been restarted meanwhile. */
static json_t *ask_holding(struct hold *hold, int type, json_t *body, struct error *error)
{
    json_t *reply = NULL;

    while (!(reply = ask(hold, type, json_incref(body), error)) && !hold->link &&
           await_pool(hold, error) == 0) {
        json_decref(ask(hold, POOL_RESUME, identify(hold), error));
        if (!hold->link)
            break;
    }
    json_decref(body);
    return reply;
}

json_t *hold_open(struct hold *hold, const struct strv *nodes, const char *command,
                  struct error *error)
{
    json_t *body = json_pack("{ss so ss so}", "id", hold_id(hold), "nodes", wire_from_strv(nodes),
                             "command", command, "frequency", wire_from_text(hold->frequency));
    json_t *reply = ask_holding(hold, POOL_OPEN, body, error);
    const json_t *doors = json_object_get(reply, "doors");
    json_t *targets = json_object();
    int result = reply ? 0 : -1;

    for (size_t i = 0; result == 0 && i < json_array_size(doors); i++)
        result = read_door(json_array_get(doors, i), targets, error);
    json_decref(reply);
    if (result == 0)
        return targets;
    json_decref(targets);
    return NULL;
}

/* Follows any change of the link, or of the hold's standing. */
static void review(struct hold *hold)
{
    void (*revoked)(void *context, const char *reason) = hold->revoked;

    ev_io_stop(hold->loop, &hold->readable);
    if (hold->link) {
        ev_io_set(&hold->readable, pool_link_fd(hold->link), EV_READ);
        ev_io_start(hold->loop, &hold->readable);
    }
    hold->retry.repeat =
        hold->link ? 0 : MIN(MAX(2 * hold->retry.repeat, FIRST_PAUSE), LONGEST_PAUSE);
    ev_timer_again(hold->loop, &hold->retry);
    if (hold->revocation && revoked) {
        hold->revoked = NULL;
        revoked(hold->context, hold->revocation);
    }
}

static void on_retry(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct hold *hold = watcher->data;

    if (!hold->link)
        resume(hold);
    ev_now_update(loop);
    review(hold);
}

/* It reads a whole frame, so that the link is between two whenever it is asked something. */
static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct hold *hold = watcher->data;
    struct frame *frame = pool_link_receive(hold->link, &(struct error){0});

    if (frame) {
        if (frame_type(frame) == POOL_SIGNAL)
            take_signal(hold, frame_body(frame));
        else
            take_news(hold, frame);
        frame_unref(frame);
    } else {
        ev_io_stop(loop, watcher);
        pool_link_close(hold->link);
        hold->link = NULL;
    }
    review(hold);
}

void hold_watch(struct hold *hold, struct ev_loop *loop,
                void (*revoked)(void *context, const char *reason), void *context)
{
    hold->loop = loop;
    hold->revoked = revoked;
    hold->context = context;
    ev_init(&hold->readable, on_readable);
    ev_timer_init(&hold->retry, on_retry, 0, 0);
    hold->readable.data = hold->retry.data = hold;
    ev_timer_start(loop, &hold->retry);
}

void hold_pass_signals(struct hold *hold, void (*signalled)(void *context, int number))
{
    hold->signalled = signalled;
}

void hold_unwatch(struct hold *hold)
{
    if (!hold || !hold->loop)
        return;
    ev_io_stop(hold->loop, &hold->readable);
    ev_timer_stop(hold->loop, &hold->retry);
    hold->loop = NULL;
}
