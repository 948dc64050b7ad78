#include "launcher/inspect/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/knob.h"
#include "base/memory.h"
#include "launcher/inspect/answer.h"
#include "launcher/inspect/errand.h"
#include "launcher/inspect/unwind.h"

#define POLL 0.005
#define HALT_PATIENCE 1.0
/* Ranks need to be still only while they are unwound, but names are found much sooner on CPUs
 * that they do not spin on. */
#define LONGEST_COURTESY 1.0

enum stage {
    UNASKED,
    HELD,
    DROPPED
};

struct target {
    struct snapshot snapshot;
    bool is_child;
    enum stage stage;
};

struct sampler {
    struct sampler_setting at;
    struct target *targets;
    size_t count;
    struct errand *errand;
    ev_timer poll;
    ev_tstamp began;
};

static void release(const struct sampler *sampler, struct target *target)
{
    if (target->stage == HELD)
        halts_release(sampler->at.halts, target->snapshot.thread);
    if (target->snapshot.memory >= 0)
        close(target->snapshot.memory);
    target->snapshot.memory = -1;
    target->stage = DROPPED;
}

/* Other threads than the first come and go. */
static void excuse(const struct sampler *sampler, struct target *target, const char *why)
{
    if (target->snapshot.thread == target->snapshot.pid || strcmp(why, "ended") != 0)
        answer_excuse(sampler->at.answer, target->snapshot.rank, why);
    release(sampler, target);
    target->snapshot.thread = 0;
}

static void excuse_refusal(const struct sampler *sampler, struct target *target)
{
    int cause = errno;
    char *folder = xasprintf("/proc/%d", target->snapshot.thread);
    char *status = knob_read(folder, "status");
    int64_t yama = knob_number("/proc/sys/kernel/yama", "ptrace_scope");
    struct error why;

    if (cause == ESRCH || !status)
        error_set(&why, "ended");
    else if (knob_field(status, "TracerPid:") > 0 && cause == EPERM)
        error_set(&why, "held by a debugger");
    else if (yama > 1 && cause == EPERM)
        error_set(&why, "kernel.yama.ptrace_scope is %d, which forbids reading it", (int)yama);
    else
        error_set(&why, "cannot be traced: %s", strerror(cause));
    excuse(sampler, target, why.text);
    free(status);
    free(folder);
}

static void excuse_late(const struct sampler *sampler, struct target *target)
{
    char *folder = xasprintf("/proc/%d", target->snapshot.thread);
    char *where = knob_read(folder, "wchan");
    bool is_known = where && *where && strcmp(where, "0") != 0;
    char *why = xasprintf("blocked in the kernel (state D)%s%s", is_known ? ", in " : "",
                          is_known ? where : "");

    excuse(sampler, target, why);
    free(why);
    free(where);
    free(folder);
}

/* Returns whether it is settled. One in state D may hold a lock that ptrace would wait for. */
static bool try_halting(const struct sampler *sampler, struct target *target, double waited)
{
    pid_t thread = target->snapshot.thread;
    struct relative now = {0};

    if (target->stage == UNASKED && (!family_inspect(thread, &now) || now.state != 'D')) {
        if (halts_request(sampler->at.halts, thread, target->is_child) == 0)
            target->stage = HELD;
        else
            excuse_refusal(sampler, target);
    }
    if (target->stage == HELD && halts_state(sampler->at.halts, thread) == HALT_GONE)
        excuse(sampler, target, "ended");
    if (target->stage == DROPPED ||
        (target->stage == HELD && halts_state(sampler->at.halts, thread) == HALT_STILL))
        return true;
    if (waited < MIN(HALT_PATIENCE, sampler->at.patience / 2))
        return false;
    if (target->stage == UNASKED || !family_inspect(thread, &now) || now.state == 'D')
        excuse_late(sampler, target);
    else if (waited > sampler->at.patience / 2)
        excuse(sampler, target, "did not stop in time");
    return target->stage == DROPPED;
}

static json_t *unwind(void *context, int progress)
{
    const struct sampler *sampler = context;
    struct snapshot *snapshots = xcalloc(sampler->count, sizeof *snapshots);
    size_t count = 0;

    for (size_t i = 0; i < sampler->count; i++)
        if (sampler->targets[i].stage == HELD)
            snapshots[count++] = sampler->targets[i].snapshot;
    json_t *answer = unwind_threads(snapshots, count, progress);
    free(snapshots);
    return answer;
}

/* The kernel asks who may read a process's memory only when the file is opened. */
static void send_errand(struct sampler *sampler)
{
    int *memories = xcalloc(sampler->count, sizeof *memories);
    size_t count = 0;

    for (struct target *each = sampler->targets; each < sampler->targets + sampler->count; each++) {
        if (each->stage != HELD)
            continue;
        char *path = xasprintf("/proc/%d/mem", each->snapshot.thread);
        if (machine_read_registers(each->snapshot.thread, &each->snapshot.registers) < 0 ||
            (each->snapshot.memory = open(path, O_RDONLY | O_CLOEXEC)) < 0)
            excuse_refusal(sampler, each);
        else
            memories[count++] = each->snapshot.memory;
        free(path);
    }
    if (count > 0)
        sampler->errand = errand_start(sampler->at.loop, unwind, sampler, memories, count);
    free(memories);
}

static void finish(struct sampler *sampler)
{
    json_t *result = sampler->errand ? errand_result(sampler->errand) : NULL;
    const char *why = sampler->errand && !errand_is_over(sampler->errand)
                          ? "its program's files were not read in time"
                          : "the process that reads stacks has failed";

    for (struct target *each = sampler->targets; each < sampler->targets + sampler->count; each++) {
        if (!result && each->snapshot.thread)
            excuse(sampler, each, why);
        release(sampler, each);
    }
    answer_merge(sampler->at.answer, result);
    json_decref(result);
    ev_timer_stop(sampler->at.loop, &sampler->poll);
    sampler->at.done(sampler->at.context);
}

static void on_poll(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct sampler *sampler = watcher->data;
    double waited = ev_now(loop) - sampler->began;
    bool settled = true;

    for (size_t i = 0; !sampler->errand && i < sampler->count; i++)
        settled &= try_halting(sampler, &sampler->targets[i], waited);
    if (!settled)
        return;
    if (!sampler->errand)
        send_errand(sampler);
    if (!sampler->errand || errand_is_over(sampler->errand) || waited > sampler->at.patience)
        finish(sampler);
    else if (errand_has_progressed(sampler->errand) && waited > LONGEST_COURTESY)
        for (size_t i = 0; i < sampler->count; i++)
            release(sampler, &sampler->targets[i]);
}

static void add_target(struct sampler *sampler, const struct subject *subject, pid_t thread)
{
    sampler->targets = xextend(sampler->targets, sampler->count, sizeof *sampler->targets);
    sampler->targets[sampler->count++] =
        (struct target){{subject->rank, subject->process.pid, thread, -1},
                        thread == subject->process.pid && subject->process.parent == getpid()};
}

/* A process whose first thread has ended shows its others. */
static void add_subject(struct sampler *sampler, const struct subject *subject)
{
    bool is_headless = subject->process.state == 'Z';
    char *pattern = xasprintf("/proc/%d/task/*", subject->process.pid);
    glob_t threads = {0};

    if (!is_headless)
        add_target(sampler, subject, subject->process.pid);
    if (sampler->at.all_threads || is_headless)
        glob(pattern, GLOB_NOSORT, NULL, &threads);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        pid_t thread = (pid_t)strtol(basename(threads.gl_pathv[i]), NULL, 10);

        if (thread != subject->process.pid)
            add_target(sampler, subject, thread);
    }
    globfree(&threads);
    free(pattern);
}

struct sampler *sampler_start(const struct sampler_setting *setting, const struct subject *subjects,
                              size_t count)
{
    struct sampler *sampler = xmalloc(sizeof *sampler);

    *sampler = (struct sampler){*setting, .began = ev_now(setting->loop)};
    for (size_t i = 0; i < count; i++)
        add_subject(sampler, &subjects[i]);
    ev_timer_init(&sampler->poll, on_poll, 0, POLL);
    sampler->poll.data = sampler;
    ev_timer_start(setting->loop, &sampler->poll);
    return sampler;
}

void sampler_destroy(struct sampler *sampler)
{
    if (!sampler)
        return;
    for (size_t i = 0; i < sampler->count; i++)
        release(sampler, &sampler->targets[i]);
    ev_timer_stop(sampler->at.loop, &sampler->poll);
    errand_destroy(sampler->errand);
    free(sampler->targets);
    free(sampler);
}
