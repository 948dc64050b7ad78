/* The back end that works anywhere. A descendant belongs to the rank that it was last seen in, or
 * else to its parent's, or else to the one that leads its process group. */
#include <stdlib.h>

#include "base/memory.h"
#include "launcher/usage/backend.h"
#include "launcher/usage/pidmap.h"

struct account {
    struct usage reaped;
    struct usage living;
};

struct procfs {
    struct tracker_setting setting;
    struct account job;
    struct account *ranks;
    int rank_count;
    struct pidmap groups; /* to ranks */
    struct tracked *seen; /* at the last look */
    struct pidmap places; /* in `seen` */
};

static void *create(const struct tracker_setting *setting, struct error *error)
{
    struct procfs *procfs = xcalloc(1, sizeof *procfs);

    procfs->setting = *setting;
    return procfs;
}

static void destroy(void *self)
{
    struct procfs *procfs = self;

    pidmap_release(&procfs->groups);
    pidmap_release(&procfs->places);
    free(procfs->seen);
    free(procfs->ranks);
    free(procfs);
}

static int add(void *self, int rank, int *door, struct error *error)
{
    struct procfs *procfs = self;

    procfs->ranks = xextend(procfs->ranks, (size_t)procfs->rank_count++, sizeof *procfs->ranks);
    return 0;
}

static void started(void *self, int rank, pid_t pid)
{
    pidmap_set(&((struct procfs *)self)->groups, pid, rank);
}

static void add_time(struct usage *usage, double user, double system)
{
    usage->user_seconds += user;
    usage->system_seconds += system;
}

static void count_living(struct procfs *procfs, const struct tracked *tracked)
{
    double user = tracked->process.user_seconds;
    double system = tracked->process.system_seconds;

    add_time(&procfs->job.living, user, system);
    if (tracked->rank >= 0)
        add_time(&procfs->ranks[tracked->rank].living, user, system);
}

static int rank_of_group(const struct procfs *procfs, pid_t group)
{
    int rank = pidmap_get(&procfs->groups, group);

    return rank >= 0 ? rank : TRACKER_STRAY;
}

static struct tracked *list(void *self, size_t *count)
{
    struct procfs *procfs = self;
    struct relative *family = family_list(procfs->setting.skip, procfs->setting.context, count);
    struct tracked *seen = xcalloc(*count, sizeof *seen);
    struct tracked *copy = xcalloc(*count, sizeof *copy);
    struct pidmap places = {0};

    procfs->job.living = (struct usage){0};
    for (int i = 0; i < procfs->rank_count; i++)
        procfs->ranks[i].living = (struct usage){0};
    for (size_t i = 0; i < *count; i++) {
        int before = pidmap_get(&procfs->places, family[i].pid);
        int parent = pidmap_get(&places, family[i].parent);
        int rank = TRACKER_STRAY;

        if (before >= 0 && procfs->seen[before].process.birth == family[i].birth)
            rank = procfs->seen[before].rank;
        if (rank < 0 && parent >= 0)
            rank = seen[parent].rank;
        if (rank < 0)
            rank = rank_of_group(procfs, family[i].group);
        copy[i] = seen[i] = (struct tracked){family[i], rank};
        pidmap_set(&places, family[i].pid, (int)i);
        count_living(procfs, &seen[i]);
    }
    pidmap_release(&procfs->places);
    free(procfs->seen);
    procfs->places = places;
    procfs->seen = seen;
    free(family);
    return copy;
}

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void reaped(void *self, const struct remains *remains)
{
    struct procfs *procfs = self;
    const struct tracker_setting *setting = &procfs->setting;
    int place = pidmap_get(&procfs->places, remains->pid);
    int rank = place >= 0 ? procfs->seen[place].rank : TRACKER_STRAY;
    double user = seconds(remains->usage.ru_utime);
    double system = seconds(remains->usage.ru_stime);

    if (setting->skip && setting->skip(setting->context, &(struct relative){.pid = remains->pid}))
        return;
    if (rank < 0)
        rank = rank_of_group(procfs, remains->group);
    if (place >= 0)
        pidmap_set(&procfs->places, remains->pid, -1);
    /* The last look may have counted children that this process has reaped since. */
    procfs->job.living = (struct usage){0};
    add_time(&procfs->job.reaped, user, system);
    if (rank >= 0) {
        procfs->ranks[rank].living = (struct usage){0};
        add_time(&procfs->ranks[rank].reaped, user, system);
    }
}

static bool measure(void *self, int rank, struct usage *usage)
{
    const struct procfs *procfs = self;
    const struct account *account = rank == TRACKER_JOB ? &procfs->job : &procfs->ranks[rank];

    *usage = account->reaped;
    add_time(usage, account->living.user_seconds, account->living.system_seconds);
    return false;
}

const struct backend procfs_backend = {
    "procfs", create, destroy, add, list, measure, .started = started, .reaped = reaped,
};
