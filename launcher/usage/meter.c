#include "launcher/usage/meter.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/knob.h"
#include "base/memory.h"
#include "base/size.h"
#include "base/wire.h"
#include "launcher/protocol.h"
#include "launcher/usage/energy.h"
#include "launcher/usage/frequency.h"

/* Samples start close together, for short jobs, and are spread out so that they stay cheap. */
#define FIRST_PERIOD 0.02
#define LIMIT_PERIOD 0.1
#define REPORT_PERIOD 1.0
#define LONGEST_PERIOD 10.0
#define REST_FACTOR 30

/* Other work counts as sharing from half a CPU on average, and from half a second in all. */
#define SHARING_LOAD 0.5

struct mean {
    double sum;
    double weight;
};

struct entry {
    char *world;
    int number;
    void *owner;
    hwloc_bitmap_t cpus;
    double began; /* 0 until then, and so is the next */
    double ended;
    int status;
    bool killed;
    struct mean khz;
};

struct meter {
    struct meter_setting setting;
    struct tracker *tracker;
    struct frequency *frequency;
    struct energy *energy;
    struct entry *entries;
    int count;
    int64_t limit;
    ev_timer timer;
    double period;
    double began;
    double busy_before;
    bool shared;
    bool finished;
};

static double read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* The CPU time of all the node's other processes, from some time ago. Negative for unknown. */
static double read_busy_seconds(void)
{
    char *folder = file_system_path("/proc");
    char *text = knob_read(folder, "stat");
    double seconds = -1;

    if (text && strncmp(text, "cpu ", 4) == 0) {
        char *at = text + 4;
        double ticks = 0;

        for (int user_nice_system = 0; user_nice_system < 3; user_nice_system++)
            ticks += strtod(at, &at);
        seconds = ticks / (double)sysconf(_SC_CLK_TCK) - read_clock(CLOCK_PROCESS_CPUTIME_ID);
    }
    free(text);
    free(folder);
    return seconds;
}

/* Ranks may share CPUs, each of which is read once. */
static void sample_frequency(struct meter *meter, int first, int count, double weight)
{
    int size = 0;

    for (int i = first; i < first + count; i++)
        size = MAX(size, hwloc_bitmap_last(meter->entries[i].cpus) + 1);
    int64_t *khz = xcalloc((size_t)size, sizeof *khz);
    for (int i = first; i < first + count; i++) {
        struct entry *entry = &meter->entries[i];

        for (int cpu = -1; entry->began > 0 && entry->ended == 0 &&
                           (cpu = hwloc_bitmap_next(entry->cpus, cpu)) >= 0 && cpu < size;) {
            if (khz[cpu] == 0)
                khz[cpu] = frequency_read(cpu);
            if (khz[cpu] > 0) {
                entry->khz.sum += weight * (double)khz[cpu];
                entry->khz.weight += weight;
            }
        }
    }
    free(khz);
}

static void on_timer(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct meter *meter = watcher->data;
    double before = read_clock(CLOCK_THREAD_CPUTIME_ID);

    tracker_sample(meter->tracker);
    if (meter->setting.reports)
        sample_frequency(meter, 0, meter->count, watcher->repeat);
    double rest = REST_FACTOR * (read_clock(CLOCK_THREAD_CPUTIME_ID) - before);
    meter->period = MIN(1.5 * meter->period, meter->limit > 0 ? LIMIT_PERIOD : REPORT_PERIOD);
    watcher->repeat = MAX(meter->period, MIN(rest, LONGEST_PERIOD));
    if (ev_is_active(watcher))
        ev_timer_again(loop, watcher);
}

static void set_timer(struct meter *meter)
{
    if (meter->finished || (!meter->setting.reports && meter->limit == 0)) {
        ev_timer_stop(meter->setting.loop, &meter->timer);
    } else if (!ev_is_active(&meter->timer)) {
        meter->timer.repeat = meter->period = FIRST_PERIOD;
        ev_timer_again(meter->setting.loop, &meter->timer);
    }
}

static void on_killed(void *context, int rank, bool at_limit)
{
    struct meter *meter = context;
    char *peak = size_format(tracker_usage(meter->tracker, rank).peak_bytes);
    char *limit = size_format(meter->limit);
    char *cause = at_limit && meter->limit > 0
                      ? xasprintf("was killed for memory: its peak was %s, and the job's limit on "
                                  "the node is %s",
                                  peak, limit)
                      : xasprintf("was killed for memory by the kernel: its peak was %s", peak);

    if (rank >= 0)
        meter->entries[rank].killed = true;
    if (meter->setting.killed && !meter->finished)
        meter->setting.killed(meter->setting.context, rank >= 0 ? meter->entries[rank].owner : NULL,
                              cause);
    free(cause);
    free(limit);
    free(peak);
}

static bool is_foreign(void *context, const struct relative *relative)
{
    const struct meter_setting *setting = &((struct meter *)context)->setting;

    return setting->skip && setting->skip(setting->context, relative);
}

struct meter *meter_create(const struct meter_setting *setting, struct error *error)
{
    struct speed_request speed;
    bool tunes = setting->frequency && *setting->frequency;
    /* Entering a cgroup can take milliseconds, so none is made without need. */
    const char *backend = setting->backend && *setting->backend ? setting->backend
                          : setting->reports || setting->limits ? "auto"
                                                                : "procfs";

    if (tunes && speed_parse(setting->frequency, &speed, error) < 0)
        return NULL;
    struct meter *meter = xmalloc(sizeof *meter);
    *meter = (struct meter){*setting, .began = read_clock(CLOCK_MONOTONIC)};
    meter->tracker =
        tracker_create(&(struct tracker_setting){backend, setting->folder, setting->reports,
                                                 is_foreign, on_killed, meter},
                       error);
    if (!meter->tracker) {
        free(meter);
        return NULL;
    }
    meter->frequency = tunes ? frequency_create(&speed, setting->folder) : NULL;
    if (setting->reports) {
        meter->energy = energy_create(setting->loop);
        meter->busy_before = read_busy_seconds();
    }
    ev_init(&meter->timer, on_timer);
    meter->timer.data = meter;
    set_timer(meter);
    return meter;
}

void meter_destroy(struct meter *meter)
{
    if (!meter)
        return;
    ev_timer_stop(meter->setting.loop, &meter->timer);
    frequency_destroy(meter->frequency);
    energy_destroy(meter->energy);
    tracker_destroy(meter->tracker);
    tracker_clean(meter->setting.folder);
    for (int i = 0; i < meter->count; i++) {
        hwloc_bitmap_free(meter->entries[i].cpus);
        free(meter->entries[i].world);
    }
    free(meter->entries);
    free(meter);
}

void meter_clean(const char *folder)
{
    frequency_restore(folder);
    tracker_clean(folder);
}

void meter_limit(struct meter *meter, int64_t bytes)
{
    if (bytes == meter->limit)
        return;
    meter->limit = bytes;
    tracker_limit(meter->tracker, bytes);
    set_timer(meter);
}

void meter_grant_rdma(struct meter *meter, const char *share)
{
    tracker_grant_rdma(meter->tracker, share);
}

int meter_tune(struct meter *meter, hwloc_const_bitmap_t cpus, struct error *error)
{
    return meter->frequency ? frequency_apply(meter->frequency, cpus, error) : 0;
}

int meter_add(struct meter *meter, const struct meter_rank *rank, int *door, struct error *error)
{
    if (tracker_add(meter->tracker, door, error) < 0)
        return -1;
    meter->entries = xextend(meter->entries, (size_t)meter->count, sizeof *meter->entries);
    meter->entries[meter->count] =
        (struct entry){xstrdup(rank->world), rank->number, rank->owner,
                       xcheck(rank->cpus ? hwloc_bitmap_dup(rank->cpus) : hwloc_bitmap_alloc())};
    return meter->count++;
}

void meter_started(struct meter *meter, int rank, pid_t pid)
{
    meter->entries[rank].began = read_clock(CLOCK_MONOTONIC);
    tracker_started(meter->tracker, rank, pid);
}

void meter_reaped(struct meter *meter, const struct remains *remains)
{
    int rank = tracker_reaped(meter->tracker, remains);
    int status = remains->wait_status;

    if (rank < 0)
        return;
    struct entry *entry = &meter->entries[rank];
    double now = read_clock(CLOCK_MONOTONIC);
    if (meter->setting.reports && entry->khz.weight == 0)
        sample_frequency(meter, rank, 1, now - entry->began);
    entry->ended = now;
    entry->status = WIFSIGNALED(status) ? STATUS_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

struct tracked *meter_list(struct meter *meter, size_t *count)
{
    return tracker_list(meter->tracker, count);
}

void meter_move(struct meter *meter, const struct affinity_move *moves, size_t count)
{
    affinity_move(meter->tracker, moves, count);
    for (size_t i = 0; i < count; i++)
        hwloc_bitmap_copy(meter->entries[moves[i].rank].cpus, moves[i].to);
}

void meter_note_sharing(struct meter *meter)
{
    meter->shared = true;
}

static json_t *positive_or_null(int64_t number)
{
    return number > 0 ? json_integer(number) : json_null();
}

static json_t *describe_usage(struct usage usage, double elapsed, struct mean khz)
{
    return json_pack("{sf sf sf so so}", "elapsed_seconds", elapsed, "user_seconds",
                     usage.user_seconds, "system_seconds", usage.system_seconds,
                     "peak_memory_bytes", positive_or_null(usage.peak_bytes), "frequency_khz",
                     positive_or_null(khz.weight > 0 ? (int64_t)(khz.sum / khz.weight + 0.5) : 0));
}

static json_t *describe_rank(const struct meter *meter, int rank, double now)
{
    const struct entry *entry = &meter->entries[rank];
    json_t *record =
        describe_usage(tracker_usage(meter->tracker, rank),
                       (entry->ended > 0 ? entry->ended : now) - entry->began, entry->khz);
    char *cpus = NULL;

    hwloc_bitmap_list_asprintf(&cpus, entry->cpus);
    json_object_update_new(record,
                           json_pack("{ss si ss? so sb}", "world", entry->world, "rank",
                                     entry->number, "cpus", cpus && *cpus ? cpus : NULL, "status",
                                     entry->ended > 0 ? json_integer(entry->status) : json_null(),
                                     "killed_for_memory", entry->killed));
    free(cpus);
    return record;
}

static bool was_shared(const struct meter *meter, struct usage job, double elapsed)
{
    double others =
        read_busy_seconds() - meter->busy_before - job.user_seconds - job.system_seconds;

    return meter->shared || (meter->busy_before >= 0 && others > SHARING_LOAD * MAX(elapsed, 1));
}

json_t *meter_finish(struct meter *meter)
{
    struct mean khz = {0};

    meter->finished = true;
    set_timer(meter);
    if (!meter->setting.reports)
        return NULL;
    tracker_sample(meter->tracker);
    double now = read_clock(CLOCK_MONOTONIC);
    double joules = energy_joules(meter->energy);
    struct usage job = tracker_usage(meter->tracker, TRACKER_JOB);
    json_t *ranks = json_array();
    for (int i = 0; i < meter->count; i++) {
        if (meter->entries[i].began > 0)
            json_array_append_new(ranks, describe_rank(meter, i, now));
        khz.sum += meter->entries[i].khz.sum;
        khz.weight += meter->entries[i].khz.weight;
    }
    json_t *record = describe_usage(job, now - meter->began, khz);
    json_object_update_new(
        record, json_pack("{so ss sb so so so}", "node", wire_from_text(meter->setting.node),
                          "tracker", tracker_backend(meter->tracker), "shared",
                          was_shared(meter, job, now - meter->began), "memory_limit_bytes",
                          positive_or_null(meter->limit), "energy_joules",
                          joules < 0 ? json_null() : json_real(joules), "ranks", ranks));
    return record;
}
