#include "launcher/usage/tracker.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/knob.h"
#include "base/memory.h"
#include "base/size.h"
#include "launcher/agent/segments.h"
#include "launcher/usage/backend.h"
#include "launcher/usage/cgroup.h"
#include "launcher/usage/footprint.h"

/* The best comes first. */
static const struct backend *const backends[] = {&cgroup_backend, &procfs_backend};

struct member {
    struct usage usage;
    int64_t held;
    bool killed;
};

struct tracker {
    struct tracker_setting setting;
    const struct backend *backend;
    void *self;
    int64_t limit;
    bool kernel_limits;
    char *outer; /* this process's own cgroup, where the job has a limit and no group */
    int64_t outer_kills;
    struct member job;
    struct member strays;
    struct member *ranks;
    int rank_count;
    struct pidmap leaders; /* of the ranks that run */
    struct pidmap pinned;
};

static bool is_automatic(const char *name)
{
    return !name || strcmp(name, "auto") == 0;
}

int tracker_check_backend(const char *name, struct error *error)
{
    if (is_automatic(name))
        return 0;
    for (size_t i = 0; i < LENGTH(backends); i++)
        if (strcmp(backends[i]->name, name) == 0)
            return 0;
    error_set(error, "'%s' is not a way to track processes; there are auto", name);
    for (size_t i = 0; i < LENGTH(backends); i++)
        error_set(error, "%s, %s", error->text, backends[i]->name);
    return -1;
}

struct tracker *tracker_create(const struct tracker_setting *setting, struct error *error)
{
    if (tracker_check_backend(setting->backend, error) < 0)
        return NULL;
    for (size_t i = 0; i < LENGTH(backends); i++) {
        if (!is_automatic(setting->backend) && strcmp(setting->backend, backends[i]->name) != 0)
            continue;
        void *self = backends[i]->create(setting, error);
        if (self) {
            struct tracker *tracker = xmalloc(sizeof *tracker);

            *tracker = (struct tracker){*setting, backends[i], self};
            return tracker;
        }
        error_set(error, "cannot track processes by %s: %s", backends[i]->name, error->text);
    }
    return NULL;
}

void tracker_destroy(struct tracker *tracker)
{
    if (!tracker)
        return;
    tracker->backend->destroy(tracker->self);
    pidmap_release(&tracker->leaders);
    pidmap_release(&tracker->pinned);
    free(tracker->outer);
    free(tracker->ranks);
    free(tracker);
}

void tracker_clean(const char *folder)
{
    for (size_t i = 0; i < LENGTH(backends); i++)
        if (backends[i]->clean)
            backends[i]->clean(folder);
}

const char *tracker_backend(const struct tracker *tracker)
{
    return tracker->backend->name;
}

void tracker_grant_rdma(struct tracker *tracker, const char *share)
{
    if (tracker->backend->grant_rdma)
        tracker->backend->grant_rdma(tracker->self, share);
}

void tracker_limit(struct tracker *tracker, int64_t bytes)
{
    tracker->limit = bytes;
    tracker->kernel_limits =
        tracker->backend->limit && tracker->backend->limit(tracker->self, bytes);
    if (bytes > 0 && !tracker->kernel_limits && !tracker->outer &&
        (tracker->outer = cgroup_find_own(&(struct error){0})))
        tracker->outer_kills = cgroup_count_kills(tracker->outer);
}

int tracker_add(struct tracker *tracker, int *door, struct error *error)
{
    *door = -1;
    if (tracker->backend->add(tracker->self, tracker->rank_count, door, error) < 0)
        return -1;
    tracker->ranks = xextend(tracker->ranks, (size_t)tracker->rank_count, sizeof *tracker->ranks);
    return tracker->rank_count++;
}

int tracker_enter(int door)
{
    cpu_set_t mask[TRACKER_MAX_CPUS / CPU_SETSIZE];

    if (door < 0)
        return 0;
    if (sched_getaffinity(0, sizeof mask, mask) < 0 || write(door, "0", 1) < 0)
        return -1;
    return sched_setaffinity(0, sizeof mask, mask);
}

void tracker_started(struct tracker *tracker, int rank, pid_t pid)
{
    pidmap_set(&tracker->leaders, pid, rank);
    if (tracker->backend->started)
        tracker->backend->started(tracker->self, rank, pid);
}

struct tracked *tracker_list(struct tracker *tracker, size_t *count)
{
    return tracker->backend->list(tracker->self, count);
}

struct pidmap *tracker_pinned(struct tracker *tracker)
{
    return &tracker->pinned;
}

static struct member *member_of(struct tracker *tracker, int rank)
{
    return rank >= 0             ? &tracker->ranks[rank]
           : rank == TRACKER_JOB ? &tracker->job
                                 : &tracker->strays;
}

struct usage tracker_usage(const struct tracker *tracker, int rank)
{
    return rank >= 0 ? tracker->ranks[rank].usage
                     : (rank == TRACKER_JOB ? tracker->job : tracker->strays).usage;
}

static void raise_peak(struct usage *usage, int64_t bytes)
{
    usage->peak_bytes = MAX(usage->peak_bytes, bytes);
}

/* Returns whether the back end knows the memory. */
static bool measure(struct tracker *tracker, int rank)
{
    struct usage *usage = &member_of(tracker, rank)->usage;
    struct usage now = {0};
    bool has_memory = tracker->backend->measure(tracker->self, rank, &now);

    usage->user_seconds = MAX(usage->user_seconds, now.user_seconds);
    usage->system_seconds = MAX(usage->system_seconds, now.system_seconds);
    if (has_memory) {
        usage->memory_bytes = MAX(now.memory_bytes, 0);
        raise_peak(usage, MAX(now.peak_bytes, now.memory_bytes));
    }
    return has_memory;
}

static void note_kill(struct tracker *tracker, int rank, bool at_limit)
{
    member_of(tracker, rank)->killed = true;
    if (tracker->setting.killed)
        tracker->setting.killed(tracker->setting.context, rank, at_limit);
}

static void notice_kernels_kill(struct tracker *tracker, int rank)
{
    bool at_limit;

    if (!tracker->ranks[rank].killed && tracker->backend->was_killed &&
        tracker->backend->was_killed(tracker->self, rank, &at_limit))
        note_kill(tracker, rank, at_limit);
}

/* On a cluster, the job's limit is that of the cgroup that this process is in too. */
static void notice_outer_kill(struct tracker *tracker, int rank, int wait_status)
{
    bool was_killed = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) == SIGKILL
                                               : WEXITSTATUS(wait_status) == 128 + SIGKILL;

    if (!was_killed || !tracker->outer || tracker->ranks[rank].killed ||
        cgroup_count_kills(tracker->outer) <= tracker->outer_kills)
        return;
    tracker->outer_kills++;
    note_kill(tracker, rank,
              llabs(knob_number(tracker->outer, "memory.max") - tracker->limit) < SIZE_MIB);
}

/* The kernel's mark catches what falls between samples. But it starts from this process's own,
 * whose memory a rank shares until its exec, so a low one is only better than nothing. */
static void use_high_water_mark(struct tracker *tracker, int rank, const struct rusage *ended)
{
    struct usage *usage = &tracker->ranks[rank].usage;
    struct rusage own;

    getrusage(RUSAGE_SELF, &own);
    if (ended->ru_maxrss > own.ru_maxrss || usage->peak_bytes == 0)
        raise_peak(usage, ended->ru_maxrss * SIZE_KIB);
    raise_peak(&tracker->job.usage, usage->peak_bytes);
}

int tracker_reaped(struct tracker *tracker, const struct remains *remains)
{
    int rank = pidmap_get(&tracker->leaders, remains->pid);

    if (tracker->backend->reaped)
        tracker->backend->reaped(tracker->self, remains);
    if (rank < 0)
        return -1;
    pidmap_set(&tracker->leaders, remains->pid, -1);
    if (!measure(tracker, rank) || tracker->ranks[rank].usage.peak_bytes == 0)
        use_high_water_mark(tracker, rank, &remains->usage);
    notice_kernels_kill(tracker, rank);
    notice_outer_kill(tracker, rank, remains->wait_status);
    return rank;
}

/* Returns whether the job is over its limit. Ranks that are dying no longer count for that. */
static bool weigh(struct tracker *tracker, const struct tracked *all, size_t count)
{
    int64_t held = 0;
    int64_t settled = 0;

    for (int rank = TRACKER_STRAY; rank < tracker->rank_count; rank++)
        member_of(tracker, rank)->usage.memory_bytes = member_of(tracker, rank)->held = 0;
    for (size_t i = 0; i < count; i++) {
        const struct relative *process = &all[i].process;
        struct footprint footprint = footprint_of(process);
        struct member *member = member_of(tracker, all[i].rank);

        member->usage.memory_bytes += footprint.resident;
        tracker->job.usage.memory_bytes += footprint.resident;
        if (member->killed)
            continue;
        member->held += footprint.held;
        held += footprint.held;
        if (pidmap_get(&tracker->leaders, process->pid) >= 0 || !footprint_is_fresh(process))
            settled += footprint.held;
    }
    for (int rank = TRACKER_STRAY; rank < tracker->rank_count; rank++) {
        struct usage *usage = &member_of(tracker, rank)->usage;

        raise_peak(usage, usage->memory_bytes);
    }
    return tracker->limit > 0 && (held / 2 > tracker->limit || settled > tracker->limit);
}

/* Resident sizes come free with the list, and are too low only by what is swapped out. */
static bool may_be_over_limit(const struct tracker *tracker, const struct tracked *all,
                              size_t count)
{
    int64_t resident = 0;

    /* A process whose first thread has ended shows no size of its own. */
    for (size_t i = 0; i < count; i++)
        resident += all[i].process.resident_bytes ? all[i].process.resident_bytes
                                                  : footprint_of(&all[i].process).resident;
    return tracker->limit > 0 && resident > tracker->limit;
}

static int find_largest(struct tracker *tracker)
{
    int largest = TRACKER_STRAY;

    for (int rank = 0; rank < tracker->rank_count; rank++)
        if (tracker->ranks[rank].held > member_of(tracker, largest)->held)
            largest = rank;
    return largest;
}

static void police(struct tracker *tracker, const struct tracked *all, size_t count)
{
    if (!tracker->setting.wants_peaks && !may_be_over_limit(tracker, all, count))
        return;
    /* Shares shift while they are read, as processes end, so one reading proves nothing. */
    for (int reading = 0; reading < 2; reading++)
        if (!weigh(tracker, all, count))
            return;
    if (!tracker->kernel_limits)
        note_kill(tracker, find_largest(tracker), true);
}

void tracker_sample(struct tracker *tracker)
{
    size_t count = 0;
    bool has_memory = measure(tracker, TRACKER_JOB);
    struct tracked *all = NULL;

    if (!has_memory || (tracker->limit > 0 && !tracker->kernel_limits)) {
        all = tracker_list(tracker, &count);
        measure(tracker, TRACKER_JOB);
        police(tracker, all, count);
    }
    for (size_t i = 0; i < count; i++) {
        if (member_of(tracker, all[i].rank)->killed) {
            segments_remove(all[i].process.pid);
            kill(all[i].process.pid, SIGKILL);
        }
    }
    for (int rank = 0; rank < tracker->rank_count; rank++) {
        measure(tracker, rank);
        notice_kernels_kill(tracker, rank);
    }
    free(all);
}
