#include "launcher/usage/affinity.h"

#include <dirent.h>
#include <sched.h>
#include <stdlib.h>

#include "base/memory.h"

enum {
    MAX_PASSES = 32, /* against a program that keeps setting the old mask */
};

struct mask {
    cpu_set_t sets[TRACKER_MAX_CPUS / CPU_SETSIZE];
};

static struct mask mask_of(hwloc_const_bitmap_t cpus)
{
    struct mask mask = {0};

    for (int cpu = -1; (cpu = hwloc_bitmap_next(cpus, cpu)) >= 0 && cpu < TRACKER_MAX_CPUS;)
        CPU_SET_S((size_t)cpu, sizeof mask, mask.sets);
    return mask;
}

/* Enough to tell apart the masks that one rank is given. */
static int sign_of(hwloc_const_bitmap_t cpus)
{
    return hwloc_bitmap_first(cpus) * TRACKER_MAX_CPUS + hwloc_bitmap_weight(cpus);
}

/* Returns whether it has moved the thread. */
typedef bool step_fn(struct pidmap *pinned, pid_t thread, const struct affinity_move *move);

static bool has_mask(pid_t thread, hwloc_const_bitmap_t cpus)
{
    struct mask wanted = mask_of(cpus);
    struct mask now;

    return sched_getaffinity(thread, sizeof now, now.sets) == 0 &&
           CPU_EQUAL_S(sizeof now, now.sets, wanted.sets);
}

/* A thread that has chosen the new mask by itself would look unpinned at the next move. */
static bool note_if_pinned(struct pidmap *pinned, pid_t thread, const struct affinity_move *move)
{
    if (has_mask(thread, move->to))
        pidmap_set(pinned, thread, sign_of(move->to));
    return false;
}

static bool move_unless_pinned(struct pidmap *pinned, pid_t thread,
                               const struct affinity_move *move)
{
    struct mask to = mask_of(move->to);

    return has_mask(thread, move->from) && pidmap_get(pinned, thread) != sign_of(move->from) &&
           sched_setaffinity(thread, sizeof to, to.sets) == 0;
}

static int visit_threads(pid_t pid, step_fn *step, struct pidmap *pinned,
                         const struct affinity_move *move)
{
    char *path = xasprintf("/proc/%d/task", pid);
    DIR *threads = opendir(path);
    int moved = 0;

    for (struct dirent *entry; threads && (entry = readdir(threads));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);

        moved += thread > 0 && step(pinned, thread, move);
    }
    if (threads)
        closedir(threads);
    free(path);
    return moved;
}

static int make_pass(struct tracker *tracker, step_fn *step, const struct affinity_move *moves,
                     size_t count)
{
    size_t total;
    struct tracked *all = tracker_list(tracker, &total);
    int moved = 0;

    for (size_t i = 0; i < total; i++)
        for (size_t j = 0; j < count; j++)
            if (moves[j].rank == all[i].rank && !hwloc_bitmap_isequal(moves[j].from, moves[j].to))
                moved +=
                    visit_threads(all[i].process.pid, step, tracker_pinned(tracker), &moves[j]);
    free(all);
    return moved;
}

/* A newborn has its parent's mask, so the work is done when none has the old one. One pass can
 * miss a thread that is half born, or that follows one that has just ended; so it takes two. */
int affinity_move(struct tracker *tracker, const struct affinity_move *moves, size_t count)
{
    int moved = 0;

    if (count == 0)
        return 0;
    make_pass(tracker, note_if_pinned, moves, count);
    for (int pass = 0, idle = 0; idle < 2 && pass < MAX_PASSES; pass++) {
        int more = make_pass(tracker, move_unless_pinned, moves, count);

        idle = more ? 0 : idle + 1;
        moved += more;
    }
    return moved;
}
