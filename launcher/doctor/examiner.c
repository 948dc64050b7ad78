#include "launcher/doctor/examiner.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/knob.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/agent/environment.h"
#include "launcher/doctor/checks.h"
#include "launcher/doctor/finding.h"
#include "launcher/doctor/prober.h"
#include "launcher/doctor/protocol.h"
#include "launcher/process.h"
#include "launcher/protocol.h"
#include "launcher/usage/reaper.h"
#include "rdma/interfaces.h"

enum {
    FIRST_PATIENCE = 300, /* seconds, until it is told its lifetime */
    MAX_RESULT = 1 << 20,
};

#define HUNG_MOUNT "look there for a mount that hangs, with 'df' and 'dmesg'"

static const struct check {
    const char *name;
    check_fn *run;
    const char *subject;
    const char *cure; /* for when it hangs */
} checks[] = {
    {"program", check_program, "the program and its libraries", HUNG_MOUNT},
    {"directory", check_directory, "the working directory and TMPDIR", HUNG_MOUNT},
    {"limits", check_limits, "the limits", "see whether the host is overloaded"},
    {"shm", check_shared_memory, "/dev/shm", HUNG_MOUNT},
    {"loopback", check_loopback, "the loopback interface", "have the firewall accept all on lo"},
    {"adapters", check_adapters, "the adapters", "see what their driver says in 'dmesg'"},
};

/* A check at work. Its result is in memory, which no limit on files applies to. */
struct run {
    struct examiner *examiner;
    const struct check *check;
    ev_child process;
    char *result;
};

struct examiner {
    struct ev_loop *loop;
    bool is_by_site;
    struct channel *doctor;
    struct request *request;
    json_t *dossier;
    struct run runs[LENGTH(checks)];
    int running;
    struct prober *prober;
    ev_timer deadline; /* of the checks */
    ev_timer lifetime;
    ev_signal term;
};

static void answer(const struct examiner *examiner, int type, json_t *body)
{
    struct frame *frame = frame_create(type, 0, 0, body, NULL, 0);

    channel_send(examiner->doctor, frame);
    frame_unref(frame);
}

static void on_overdue(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct examiner *examiner = watcher->data;

    ev_timer_stop(loop, watcher);
    for (struct run *run = examiner->runs; run < examiner->runs + LENGTH(checks); run++) {
        if (!ev_is_active(&run->process))
            continue;
        reaper_stop(loop, &run->process);
        finding_fix(finding_add(examiner->dossier, FINDING_PROBLEM, run->check->name,
                                "looking at %s hangs", run->check->subject),
                    "%s", run->check->cure);
    }
    answer(examiner, DOCTOR_EXAMINE, json_incref(examiner->dossier));
}

static void on_check_ended(struct ev_loop *loop, ev_child *watcher, int events)
{
    struct run *run = watcher->data;
    struct examiner *examiner = run->examiner;
    json_t *part = json_loads(run->result, 0, NULL);
    char *end = process_describe_end(watcher->rstatus);

    reaper_stop(loop, watcher);
    finding_merge(examiner->dossier, part);
    if (!part)
        finding_fix(finding_add(examiner->dossier, FINDING_PROBLEM, run->check->name,
                                "the process that looked at %s %s", run->check->subject, end),
                    "a library may be damaged or memory short; see what 'dmesg' says there");
    free(end);
    json_decref(part);
    if (--examiner->running == 0)
        on_overdue(loop, &examiner->deadline, 0);
}

/* One that is still there at the end is killed by the keeper's sweep. */
static void start_check(struct examiner *examiner, struct run *run, const struct check *check)
{
    char *result =
        mmap(NULL, MAX_RESULT, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t pid = result == MAP_FAILED ? -1 : fork();

    *run = (struct run){examiner, check, .result = result};
    if (pid == 0) {
        json_t *part = json_object();

        check->run(examiner->request, part);
        if (check->run != check_program)
            finding_mark_checked(part, check->name);
        json_dumpb(part, result, MAX_RESULT - 1, JSON_COMPACT);
        _exit(0);
    }
    if (pid < 0) {
        finding_fix(finding_add(examiner->dossier, FINDING_PROBLEM, "limits",
                                "cannot start a process: %s", strerror(errno)),
                    "end some processes there, or raise 'ulimit -u' or the cgroup's pids.max");
        return;
    }
    ev_child_init(&run->process, on_check_ended, pid, 0);
    run->process.data = run;
    reaper_start(examiner->loop, &run->process);
    examiner->running++;
}

static void describe_network(json_t *dossier)
{
    char *boot = knob_read("/proc/sys/kernel/random", "boot_id");
    struct stat stack;

    if (boot && stat("/proc/self/ns/net", &stack) == 0)
        json_object_set_new(dossier, "stack",
                            json_sprintf("%s-%llu", boot, (unsigned long long)stack.st_ino));
    json_object_set_new(dossier, "interfaces", interfaces_list());
    free(boot);
}

static void examine(struct examiner *examiner, const json_t *order)
{
    struct strv own_env = {0};

    examiner->request = request_from_json(json_object_get(order, "request"));
    part_from_json(request_add_part(examiner->request), json_object_get(order, "part"));
    strv_add_all(&own_env, environ);
    if (examiner->is_by_site)
        environment_take_from_site(&own_env, &examiner->request->env);
    strv_release(&own_env);
    for (size_t i = 0; i < LENGTH(checks); i++)
        start_check(examiner, &examiner->runs[i], &checks[i]);
    if (wire_bool(order, "opens_port")) {
        describe_network(examiner->dossier);
        examiner->prober = prober_create(examiner->loop, examiner->dossier);
    }
    ev_timer_set(&examiner->deadline, examiner->running ? wire_real(order, "seconds") : 0, 0);
    ev_timer_start(examiner->loop, &examiner->deadline);
    examiner->lifetime.repeat = wire_real(order, "lifetime");
    ev_timer_again(examiner->loop, &examiner->lifetime);
}

static void on_probed(void *examiner, json_t *probes)
{
    answer(examiner, DOCTOR_PROBE, json_pack("{sO}", "probes", probes));
}

static void on_frame(void *context, struct frame *frame)
{
    struct examiner *examiner = context;

    if (frame_type(frame) == DOCTOR_CLOCK)
        answer(examiner, DOCTOR_CLOCK, json_pack("{sf}", "time", ev_time()));
    else if (frame_type(frame) == DOCTOR_EXAMINE && !examiner->request)
        examine(examiner, frame_body(frame));
    else if (frame_type(frame) == DOCTOR_PROBE && examiner->prober)
        prober_call(examiner->prober, frame_body(frame), on_probed, examiner);
}

static void on_closed(void *context, const char *why)
{
    ev_break(((struct examiner *)context)->loop, EVBREAK_ALL);
}

static void on_expired(struct ev_loop *loop, ev_timer *watcher, int events)
{
    ev_break(loop, EVBREAK_ALL);
}

static void on_term(struct ev_loop *loop, ev_signal *watcher, int events)
{
    ev_break(loop, EVBREAK_ALL);
}

int examiner_run(int in, int out, enum relay_parent parent, const struct scratch *scratch)
{
    struct examiner examiner = {ev_loop_new(EVFLAG_SIGNALFD | EVFLAG_NOSIGMASK | EVFLAG_NOENV),
                                parent == RELAY_TO_SOCKET};

    if (!examiner.loop)
        return STATUS_ERROR;
    prctl(PR_SET_NAME, "muster-examiner");
    reaper_open(examiner.loop, NULL, NULL);
    examiner.dossier = json_object();
    ev_init(&examiner.deadline, on_overdue);
    examiner.deadline.data = &examiner;
    ev_timer_init(&examiner.lifetime, on_expired, FIRST_PATIENCE, 0);
    ev_timer_start(examiner.loop, &examiner.lifetime);
    ev_signal_init(&examiner.term, on_term, SIGTERM);
    ev_signal_start(examiner.loop, &examiner.term);
    examiner.doctor = channel_create(examiner.loop, in, out,
                                     (struct channel_owner){on_frame, on_closed, &examiner});
    ev_run(examiner.loop, 0);

    prober_destroy(examiner.prober);
    channel_destroy(examiner.doctor);
    json_decref(examiner.dossier);
    request_destroy(examiner.request);
    reaper_close(examiner.loop);
    ev_loop_destroy(examiner.loop);
    return 0;
}
