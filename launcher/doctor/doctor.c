#include "launcher/doctor/doctor.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hostrange.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/commands/net.h"
#include "launcher/doctor/comparison.h"
#include "launcher/doctor/finding.h"
#include "launcher/doctor/mesh.h"
#include "launcher/doctor/passage.h"
#include "launcher/doctor/protocol.h"
#include "launcher/doctor/verdict.h"
#include "launcher/doctor/visit.h"
#include "launcher/job/lease.h"
#include "launcher/job/signals.h"
#include "launcher/protocol.h"
#include "launcher/usage/reaper.h"

/* Parts of the time limit: by when each step must be over. */
#define CONTACT_BY 0.5
#define CHECKS_BY 0.65
#define DOSSIERS_BY 0.7
/* The probes and the leave each have so much of it, and at most so many seconds. */
#define STEP_PART 0.15
#define STEP_SECONDS 5.0

/* The default time limit. Each remote shell takes this machine some time. */
#define LEAST_TIMEOUT 30.0
#define SECONDS_FOR_A_HOST 0.1

static const int fatal_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

enum {
    STATUS_PROBLEM = 1
};

enum phase {
    EXAMINING,
    PROBING,
    LEAVING
};

struct doctor {
    struct venue venue;
    struct passage *passage; /* NULL outside a pool */
    struct roll *roll;
    ev_tstamp began;
    double timeout;
    json_t *dossiers; /* both as the venue's targets */
    struct visit **visits;
    size_t count;
    struct visit_setting setting;
    enum phase phase;
    ev_timer deadline; /* of the phase */
    ev_timer late;
    ev_idle review;
    ev_signal signals[LENGTH(fatal_signals)];
    int signal_number;
};

static void begin_phase(struct doctor *doctor, enum phase phase, double seconds)
{
    doctor->phase = phase;
    doctor->deadline.repeat = seconds;
    ev_timer_again(doctor->setting.loop, &doctor->deadline);
    ev_idle_start(doctor->setting.loop, &doctor->review);
}

/* Until that part of the time limit has passed. A timer needs more than 0. */
static double time_until(const struct doctor *doctor, double part)
{
    return MAX(doctor->began + part * doctor->timeout - ev_time(), 0.001);
}

static double step_seconds(const struct doctor *doctor)
{
    return MIN(STEP_PART * doctor->timeout, STEP_SECONDS);
}

static void probe(struct doctor *doctor)
{
    json_t *plan = mesh_plan(doctor->dossiers);

    ev_timer_stop(doctor->setting.loop, &doctor->late);
    for (size_t i = 0; i < doctor->count; i++)
        if (json_is_array(json_array_get(plan, i)) && visit_state(doctor->visits[i]) == VISIT_IDLE)
            visit_probe(doctor->visits[i], json_pack("{sO sf}", "peers", json_array_get(plan, i),
                                                     "seconds", step_seconds(doctor)));
    json_decref(plan);
    /* Their answers may use up the time that is meant for the leave. */
    begin_phase(doctor, PROBING, 1.8 * step_seconds(doctor));
}

static void leave(struct doctor *doctor)
{
    if (doctor->roll)
        roll_dismiss(doctor->roll);
    for (size_t i = 0; i < doctor->count; i++)
        visit_dismiss(doctor->visits[i]);
    ev_timer_stop(doctor->setting.loop, &doctor->late);
    begin_phase(doctor, LEAVING, MIN(step_seconds(doctor), time_until(doctor, 1)));
}

static void on_review(struct ev_loop *loop, ev_idle *watcher, int events)
{
    struct doctor *doctor = watcher->data;
    const int *counts = doctor->setting.counts;

    ev_idle_stop(loop, watcher);
    if (counts[VISIT_BUSY] > 0)
        return;
    if (doctor->phase == EXAMINING)
        probe(doctor);
    else if (doctor->phase == PROBING)
        leave(doctor);
    else if (counts[VISIT_LEAVING] == 0 && !(doctor->roll && roll_runs(doctor->roll, 0)))
        ev_break(loop, EVBREAK_ALL);
}

static void ask_for_review(void *context)
{
    struct doctor *doctor = context;

    ev_idle_start(doctor->setting.loop, &doctor->review);
}

static void on_deadline(struct ev_loop *loop, ev_timer *watcher, int events)
{
    const struct doctor *doctor = watcher->data;

    for (size_t i = 0; i < doctor->count; i++)
        if (visit_state(doctor->visits[i]) == VISIT_BUSY)
            visit_lose(doctor->visits[i], "it has not answered within the time limit");
    if (doctor->phase == LEAVING)
        ev_break(loop, EVBREAK_ALL);
}

static void on_late(struct ev_loop *loop, ev_timer *watcher, int events)
{
    const struct doctor *doctor = watcher->data;
    struct strv names = {0};

    for (size_t i = 0; i < doctor->count; i++)
        if (visit_state(doctor->visits[i]) == VISIT_BUSY)
            strv_add(&names, wire_name(json_array_get(doctor->dossiers, i), "name"));
    char *range = hostrange_compress(&names);
    if (names.count > 0)
        fprintf(stderr, "muster: waiting for %s, up to %.0f s more\n", range,
                time_until(doctor, 1));
    free(range);
    strv_release(&names);
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct doctor *doctor = watcher->data;

    doctor->signal_number = watcher->signum;
    if (doctor->phase != LEAVING)
        leave(doctor);
}

static void on_present(void *context, const json_t *targets)
{
    const struct doctor *doctor = context;
    size_t index;
    json_t *target;

    json_array_foreach (targets, index, target)
        visit_dial(doctor->visits[wire_int(target, "node")], doctor->venue.reach, target);
}

static void on_absent(void *context, const json_t *target, const char *why)
{
    visit_lose(((struct doctor *)context)->visits[wire_int(target, "node")], why);
}

/* Each takes descriptors. An examiner on this machine has started, with the caller's own limit. */
static void call(struct doctor *doctor, const json_t *targets)
{
    struct roll_owner owner = {doctor, on_present, on_absent, ask_for_review};
    struct rlimit files;

    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    if (doctor->passage)
        passage_start(doctor->passage, doctor->setting.loop, targets, owner);
    else if (wire_int(doctor->venue.reach, "site") != SITE_NONE)
        doctor->roll = roll_start(doctor->setting.loop, doctor->venue.reach, targets, owner);
    else
        on_present(doctor, targets);
}

static void start_visits(struct doctor *doctor)
{
    json_t *reach = doctor->venue.reach;
    json_t *remote = json_array();

    json_object_update_new(reach,
                           json_pack("{s[ss] sf}", "command", "doctor", DOCTOR_EXAMINE_OPTION,
                                     "timeout", CONTACT_BY * doctor->timeout));
    json_t *here = json_pack("{sb}", "no_shell", true);
    json_object_update(here, reach);
    json_object_del(here, "rsh");
    for (size_t i = 0; i < doctor->count; i++) {
        json_t *target = json_array_get(doctor->venue.targets, i);
        json_t *excuse = json_object_get(target, "dossier");
        json_t *dossier = json_pack("{ss ss}", "name", wire_name(target, "name"), "user",
                                    wire_name(target, "user"));

        json_array_append_new(doctor->dossiers, dossier);
        doctor->visits[i] = visit_create(&doctor->setting, dossier);
        finding_merge(dossier, excuse);
        if (excuse)
            visit_dismiss(doctor->visits[i]);
        else if (wire_bool(target, "here"))
            visit_dial(doctor->visits[i], here, target);
        else
            json_array_append(remote, target);
    }
    if (json_array_size(remote) > 0)
        call(doctor, remote);
    json_decref(here);
    json_decref(remote);
}

static void watch(struct doctor *doctor)
{
    struct ev_loop *loop = doctor->setting.loop;

    ev_init(&doctor->deadline, on_deadline);
    ev_timer_init(&doctor->late, on_late, LATE_AFTER, 0);
    ev_idle_init(&doctor->review, on_review);
    doctor->deadline.data = doctor->late.data = doctor->review.data = doctor;
    ev_timer_start(loop, &doctor->late);
    for (size_t i = 0; i < LENGTH(fatal_signals); i++) {
        ev_signal_init(&doctor->signals[i], on_signal, fatal_signals[i]);
        doctor->signals[i].data = doctor;
        if (!signals_stays_ignored(fatal_signals[i]))
            ev_signal_start(loop, &doctor->signals[i]);
    }
}

static int make_round(struct doctor *doctor, const struct request *request, struct error *error)
{
    signals_block();
    struct ev_loop *loop = ev_loop_new(EVFLAG_SIGNALFD | EVFLAG_NOSIGMASK | EVFLAG_NOENV);
    if (!loop)
        return error_system(error, "cannot make an event loop");
    doctor->visits = xcalloc(doctor->count + 1, sizeof(struct visit *));
    doctor->setting = (struct visit_setting){
        loop,
        doctor->venue.reach,
        json_pack("{so so sb}", "request", request_to_json(request), "part",
                  part_to_json(request->parts), "opens_port", doctor->count > 1),
        doctor->began + CHECKS_BY * doctor->timeout,
        doctor->began + doctor->timeout,
        .changed = ask_for_review,
        .context = doctor};
    reaper_open(loop, NULL, NULL);
    watch(doctor);
    begin_phase(doctor, EXAMINING, time_until(doctor, DOSSIERS_BY));
    start_visits(doctor);
    ev_run(loop, 0);

    for (size_t i = 0; i < doctor->count; i++)
        visit_destroy(doctor->visits[i]);
    free(doctor->visits);
    roll_destroy(doctor->roll);
    passage_destroy(doctor->passage);
    doctor->passage = NULL;
    json_decref(doctor->setting.order);
    reaper_close(loop);
    ev_loop_destroy(loop);
    return 0;
}

static volatile sig_atomic_t status_at_alarm;

static void on_alarm(int number)
{
    static const char message[] = "muster: the pool has not answered within the time limit\n";

    file_write_fd(STDERR_FILENO, message, sizeof message - 1);
    _exit(status_at_alarm);
}

/* Calls to a pool block, some for as long as it is away. 0 seconds lift the limit. */
static void limit_pool_calls(double seconds, int status)
{
    sigset_t set;

    status_at_alarm = status;
    alarm(seconds > 0 ? (unsigned)seconds + 1 : 0);
    signal(SIGALRM, seconds > 0 ? on_alarm : SIG_DFL);
    sigemptyset(&set);
    sigaddset(&set, SIGALRM);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

static int find_hosts(struct doctor *doctor, const struct doctor_order *order, struct error *error)
{
    if (!lease_applies(order->request))
        return venue_open(&doctor->venue, order->request, 0, error);
    limit_pool_calls(CONTACT_BY * (order->timeout ? order->timeout : LEAST_TIMEOUT), STATUS_ERROR);
    doctor->passage = passage_open(&doctor->venue, order->request, error);
    limit_pool_calls(0, 0);
    return doctor->passage ? 0 : -1;
}

static int conclude(const json_t *dossiers, bool as_json)
{
    struct buffer text = {0};

    mesh_judge(dossiers);
    comparison_judge(dossiers);
    json_t *verdict = verdict_create(dossiers);
    int status = wire_int(verdict, "problems") > 0 ? STATUS_PROBLEM : 0;

    if (as_json) {
        net_print_json(verdict);
    } else {
        verdict_print(verdict, &text);
        fputs(text.data, stdout);
    }
    fflush(stdout);
    buffer_release(&text);
    json_decref(verdict);
    return status;
}

int doctor_run(const struct doctor_order *order)
{
    struct doctor doctor = {.began = ev_time(), .dossiers = json_array()};
    struct error error;
    int result = find_hosts(&doctor, order, &error);

    doctor.count = json_array_size(doctor.venue.targets);
    doctor.timeout = order->timeout ? order->timeout
                                    : MAX(LEAST_TIMEOUT, SECONDS_FOR_A_HOST * (double)doctor.count);
    if (result == 0)
        result = make_round(&doctor, order->request, &error);
    int status = result < 0             ? net_fail(&error)
                 : doctor.signal_number ? STATUS_SIGNAL + doctor.signal_number
                                        : conclude(doctor.dossiers, order->json);

    limit_pool_calls(doctor.venue.hold ? step_seconds(&doctor) : 0, status);
    passage_destroy(doctor.passage);
    venue_close(&doctor.venue, json_pack("{si sf sf}", "exit_status", status, "start_time",
                                         doctor.began, "end_time", ev_time()));
    limit_pool_calls(0, 0);
    json_decref(doctor.dossiers);
    return status;
}
