#include "launcher/node/task.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "alloc/request.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/size.h"
#include "base/wire.h"
#include "launcher/protocol.h"
#include "launcher/usage/frequency.h"
#include "launcher/usage/meter.h"

#define UNMETERED_SECONDS 0.03
#define DEFAULT_GRACE 10.0

enum timer {
    METERING,
    WARNING,
    LIMIT,
    GRACE,
    TIMERS
};

struct task {
    const struct workplace *place;
    const json_t *order;
    int notices; /* -1 unless it is a batch job's */
    struct meter *meter;
    ev_timer timers[TIMERS];
    pid_t leader; /* 0 unless it runs */
    int status;   /* -1 until it is known */
    char *reason;
    double start_time;
    struct rusage before;
    double joules_before;
    int64_t high_water_mark;
};

static void set_timer(struct task *task, enum timer timer, double seconds)
{
    ev_timer_stop(task->place->loop, &task->timers[timer]);
    ev_timer_set(&task->timers[timer], seconds, 0);
    ev_timer_start(task->place->loop, &task->timers[timer]);
}

/* The job's stderr may be a FIFO that is full. */
static void notify(const struct task *task, const char *text)
{
    if (poll(&(struct pollfd){task->notices, POLLOUT}, 1, 0) > 0)
        dprintf(task->notices, "muster: job %s: %s\n", wire_name(task->order, "id"), text);
}

/* The first reason stands. A status of -1 leaves that to the leader. */
static bool give_reason(struct task *task, int status, const char *reason)
{
    if (task->reason)
        return false;
    task->reason = xstrdup(reason);
    task->status = status;
    return true;
}

/* The rest is for task_conclude(). */
static void kill_leader(struct task *task)
{
    ev_timer_stop(task->place->loop, &task->timers[GRACE]);
    if (task->leader)
        kill(task->leader, SIGKILL);
}

/* A launch inside the job passes the signal on to its ranks. */
static bool is_muster(void *context, const struct relative *relative)
{
    return relative->is_muster;
}

static void ask_all_to_end(pid_t group)
{
    size_t count;
    struct relative *family = family_list(is_muster, NULL, &count);

    /* A signal to the group also reaches a process that is being forked. */
    kill(-group, SIGTERM);
    for (size_t i = 0; i < count; i++) {
        if (family[i].group != group)
            kill(family[i].pid, SIGTERM);
        kill(family[i].pid, SIGCONT);
    }
    free(family);
}

double task_grace(const json_t *order)
{
    const json_t *given = json_object_get(order, "grace");

    return json_is_number(given) ? json_number_value(given) : DEFAULT_GRACE;
}

static void end(struct task *task, int status, const char *reason, double most_grace)
{
    double grace = MIN(task_grace(task->order), most_grace);
    ev_timer *timer = &task->timers[GRACE];

    if (ev_is_active(timer) && grace < ev_timer_remaining(task->place->loop, timer))
        set_timer(task, GRACE, grace);
    if (!task->leader || !give_reason(task, status, reason))
        return;
    if (task->notices < 0) {
        kill_leader(task);
    } else {
        ask_all_to_end(task->leader);
        set_timer(task, GRACE, grace);
    }
}

static void on_killed(void *context, void *owner, const char *cause)
{
    struct task *task = context;
    char *text = xasprintf("it %s", cause);

    if (give_reason(task, STATUS_SIGNAL + SIGKILL, "memory"))
        notify(task, text);
    free(text);
    kill_leader(task);
}

static int open_meter(struct task *task, const char *backend, const char *frequency, int *entrance,
                      struct error *error)
{
    const struct workplace *place = task->place;

    task->meter = meter_create(&(struct meter_setting){place->loop, place->node, place->folder,
                                                       backend, frequency, .reports = true,
                                                       .killed = on_killed, .context = task},
                               error);
    if (!task->meter)
        return -1;
    return meter_add(task->meter, &(struct meter_rank){"", 0, place->cpus}, entrance, error);
}

/* Only this back end can take up processes that run already. */
static void meter_late(struct task *task)
{
    if (!task->meter && open_meter(task, "procfs", NULL, &(int){0}, &(struct error){0}) == 0 &&
        task->leader)
        meter_started(task->meter, 0, task->leader);
}

/* A signal is given by name or by number. */
static int number_of(const json_t *signal)
{
    int number = (int)json_integer_value(signal);

    if (json_is_string(signal))
        quantity_parse_signal(json_string_value(signal), &number, &(struct error){0});
    return number;
}

/* A launcher is the parent of a keeper, and passes signals on. Returns whether there is one. */
static bool signal_launches(int number)
{
    size_t count;
    struct relative *family = family_list(NULL, NULL, &count);
    bool has_found = false;

    for (size_t i = 0; i < count; i++) {
        struct relative parent;

        if (family[i].is_muster && family_inspect(family[i].parent, &parent) && !parent.is_muster &&
            parent.pid != getpid()) {
            kill(parent.pid, number);
            has_found = true;
        }
    }
    free(family);
    return has_found;
}

/* A script that does not expect the warning would die of it, before its ranks have saved their
 * work. */
static void warn(const struct task *task)
{
    const json_t *signal = json_object_get(task->order, "signal");
    bool script_only = wire_bool(task->order, "script_only");

    if (number_of(signal) > 0 && (script_only || !signal_launches(number_of(signal))))
        task_signal(task, signal, script_only);
}

static void on_timer(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct task *task = watcher->data;

    switch (watcher - task->timers) {
    case METERING:
        meter_late(task);
        break;
    case WARNING:
        warn(task);
        break;
    case LIMIT:
        if (task->leader && !task->reason)
            notify(task, "it has reached its time limit");
        end(task, STATUS_TIME_LIMIT, "timeout", INFINITY);
        break;
    default:
        kill_leader(task);
    }
}

struct task *task_create(const struct workplace *place, const json_t *order)
{
    struct task *task = xmalloc(sizeof *task);

    *task = (struct task){place,
                          order,
                          .notices = -1,
                          .status = -1,
                          .start_time = ev_time(),
                          .joules_before = energy_joules(place->energy)};
    getrusage(RUSAGE_CHILDREN, &task->before);
    for (int i = 0; i < TIMERS; i++) {
        ev_init(&task->timers[i], on_timer);
        task->timers[i].data = task;
    }
    return task;
}

int task_prepare_batch(struct task *task, int notices, const char *frequency, int *entrance,
                       struct error *error)
{
    int64_t memory = wire_int64(json_object_get(task->order, "grant"), "memory");
    struct error why_not;

    task->notices = notices;
    *entrance = -1;
    if (memory <= 0 && !(frequency && *frequency))
        return 0;
    if (open_meter(task, memory > 0 ? "auto" : "procfs", frequency, entrance, error) < 0)
        return -1;
    meter_limit(task->meter, MAX(memory, 0));
    if (meter_tune(task->meter, task->place->cpus, &why_not) < 0)
        notify(task, why_not.text);
    return 0;
}

void task_limit_door(struct task *task)
{
    int64_t memory = wire_int64(json_object_get(task->order, "grant"), "memory");

    if (memory > 0)
        meter_late(task);
    if (task->meter)
        meter_limit(task->meter, memory);
}

void task_started(struct task *task, pid_t pid)
{
    double limit = wire_real(task->order, "time_limit");

    task->leader = pid;
    if (task->notices < 0)
        return;
    ev_now_update(task->place->loop);
    if (task->meter)
        meter_started(task->meter, 0, pid);
    else
        set_timer(task, METERING, UNMETERED_SECONDS);
    if (limit > 0) {
        set_timer(task, WARNING,
                  request_warning_delay(limit, wire_real(task->order, "signal_lead")));
        set_timer(task, LIMIT, limit);
    }
}

void task_fail(struct task *task, int status, const char *reason)
{
    give_reason(task, status, reason);
    notify(task, reason);
}

void task_reaped(struct task *task, const struct remains *remains)
{
    int status = remains->wait_status;

    if (remains->pid == task->leader) {
        task->leader = 0;
        if (task->status < 0)
            task->status =
                WIFSIGNALED(status) ? STATUS_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
    }
    task->high_water_mark = MAX(task->high_water_mark, remains->usage.ru_maxrss * SIZE_KIB);
    if (task->meter)
        meter_reaped(task->meter, remains);
}

/* The grace is for all of the job, though its shell usually dies at once. */
bool task_is_over(const struct task *task)
{
    return !task->leader && !(ev_is_active(&task->timers[GRACE]) && family_exists());
}

void task_signal(const struct task *task, const json_t *signal, bool script_only)
{
    int number = number_of(signal);

    if (number > 0 && task->leader && task->notices >= 0 &&
        (script_only || kill(-task->leader, number) < 0))
        kill(task->leader, number);
}

void task_cancel(struct task *task, double most_grace)
{
    end(task, -1, "cancelled", most_grace);
}

json_t *task_unknown_outcome(int status, const char *reason, double start_time)
{
    return json_pack("{si so* sf sf sn sn sn sn sn}", "exit_status", status, "reason",
                     reason ? wire_from_text(reason) : NULL, "start_time", start_time, "end_time",
                     ev_time(), "user_seconds", "system_seconds", "peak_memory_bytes",
                     "frequency_khz", "energy_joules");
}

static json_t *seconds_between(struct timeval from, struct timeval to)
{
    return json_real((double)(to.tv_sec - from.tv_sec) + (double)(to.tv_usec - from.tv_usec) / 1e6);
}

/* `record` is the meter's, or NULL. */
static void add_usage(const struct task *task, const json_t *record, json_t *outcome)
{
    int64_t peak = MAX(wire_int64(record, "peak_memory_bytes"), task->high_water_mark);
    int64_t khz = wire_int64(record, "frequency_khz");
    double joules = energy_joules(task->place->energy) - MAX(task->joules_before, 0);
    struct rusage after;

    getrusage(RUSAGE_CHILDREN, &after);
    json_object_set_new(outcome, "user_seconds",
                        seconds_between(task->before.ru_utime, after.ru_utime));
    json_object_set_new(outcome, "system_seconds",
                        seconds_between(task->before.ru_stime, after.ru_stime));
    if (peak > 0)
        json_object_set_new(outcome, "peak_memory_bytes", json_integer(peak));
    if (khz > 0 || (peak > 0 && (khz = frequency_read(hwloc_bitmap_first(task->place->cpus))) > 0))
        json_object_set_new(outcome, "frequency_khz", json_integer(khz));
    if (joules > 0)
        json_object_set_new(outcome, "energy_joules", json_real(joules));
}

json_t *task_conclude(struct task *task)
{
    for (int i = 0; i < TIMERS; i++)
        ev_timer_stop(task->place->loop, &task->timers[i]);
    if (task->notices >= 0 && family_exists())
        meter_late(task);
    json_t *record = task->meter ? meter_finish(task->meter) : NULL;
    kill_leader(task);
    family_sweep();
    meter_destroy(task->meter);

    json_t *outcome = task_unknown_outcome(task->status, task->reason, task->start_time);
    add_usage(task, record, outcome);
    json_decref(record);
    if (task->notices >= 0)
        close(task->notices);
    free(task->reason);
    free(task);
    return outcome;
}
