#include "launcher/inspect/subjects.h"

#include <stdlib.h>
#include <string.h>

#include "base/env.h"
#include "base/file.h"
#include "base/knob.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/wire.h"
#include "launcher/agent/environment.h"
#include "launcher/inspect/answer.h"

#define MPI_LIBRARY "libmpi"

bool subjects_is_mpi_library(const char *name)
{
    return strncmp(name, MPI_LIBRARY, strlen(MPI_LIBRARY)) == 0;
}

static bool has_mpi(const struct relative *process)
{
    char *folder = xasprintf("/proc/%d", process->pid);
    char *maps = knob_read(folder, "maps");
    bool found = maps && strstr(maps, "/" MPI_LIBRARY);

    free(maps);
    free(folder);
    return found;
}

static int compare_tracked(const void *a, const void *b)
{
    const struct tracked *left = a;
    const struct tracked *right = b;

    if (left->rank != right->rank)
        return left->rank - right->rank;
    if (left->process.birth != right->process.birth)
        return left->process.birth < right->process.birth ? -1 : 1;
    return left->process.pid - right->process.pid;
}

static double cpu_seconds(const struct relative *process)
{
    return process->user_seconds + process->system_seconds;
}

/* Takes one rank's processes, from the oldest on. One in state D may hold the lock of its map. */
static const struct relative *choose(const struct tracked *own, size_t count)
{
    const struct relative *best = NULL;
    struct pidmap parents = {0};

    for (size_t i = 0; count > 1 && i < count; i++)
        if (own[i].process.state == 'D' || has_mpi(&own[i].process))
            return &own[i].process;
    for (size_t i = 0; i < count; i++)
        pidmap_set(&parents, own[i].process.parent, 1);
    for (size_t i = 0; i < count; i++)
        if (pidmap_get(&parents, own[i].process.pid) < 0 &&
            (!best || cpu_seconds(&own[i].process) >= cpu_seconds(best)))
            best = &own[i].process;
    pidmap_release(&parents);
    return best;
}

static bool describe(struct subject *subject, int metered, const struct tracked *all, size_t total)
{
    size_t first = 0;
    size_t count = 0;

    while (first < total && all[first].rank != metered)
        first++;
    for (; first + count < total && all[first + count].rank == metered; count++) {
        subject->cpu_seconds += cpu_seconds(&all[first + count].process);
        subject->resident_bytes += all[first + count].process.resident_bytes;
    }
    const struct relative *chosen = choose(all + first, count);
    if (chosen)
        subject->process = *chosen;
    return chosen != NULL;
}

bool subjects_are_foreign(const struct company *company)
{
    const struct crew *crew = company_crew(company, 0);

    return crew && env_get(&crew_plan(crew)->parts->env, ENVIRONMENT_DAEMON_VARIABLE);
}

/* What Open MPI's or Hydra's launcher has told a process: its RANK or SIZE. Else -1. */
static int read_foreign_number(pid_t pid, const char *what)
{
    char *path = xasprintf("/proc/%d/environ", pid);
    char *names[] = {xasprintf("OMPI_COMM_WORLD_%s=", what), xasprintf("PMI_%s=", what)};
    struct buffer env = {0};
    int number = -1;

    file_read(path, FILE_MAX_TEXT, &env, &(struct error){0});
    for (const char *at = env.data; at && at < env.data + env.size; at += strlen(at) + 1)
        for (size_t i = 0; i < LENGTH(names); i++)
            if (strncmp(at, names[i], strlen(names[i])) == 0)
                quantity_parse_int(at + strlen(names[i]), 0, RANKMAP_MAX_RANKS, &number,
                                   &(struct error){0});
    buffer_release(&env);
    free(names[0]);
    free(names[1]);
    free(path);
    return number;
}

int subjects_foreign_size(const struct node *node)
{
    size_t total = 0;
    struct tracked *all = meter_list(node->meter, &total);
    int size = 0;

    for (size_t i = 0; i < total && size <= 0; i++)
        size = read_foreign_number(all[i].process.pid, "SIZE");
    free(all);
    return size > 0 ? size : 0;
}

static bool is_wanted(hwloc_const_bitmap_t wanted, int rank)
{
    return hwloc_bitmap_iszero(wanted) || hwloc_bitmap_isset(wanted, (unsigned)rank);
}

/* The processes are sorted by those ranks, so the first of each is its oldest. */
static struct subject *find_foreign(const struct tracked *all, size_t total,
                                    hwloc_const_bitmap_t wanted, hwloc_bitmap_t covered,
                                    size_t *count)
{
    struct subject *subjects = NULL;

    for (size_t i = 0; i < total; i++) {
        struct subject next = {all[i].rank, all[i].process.pid};

        if (next.rank < 0 || !is_wanted(wanted, next.rank) ||
            hwloc_bitmap_isset(covered, (unsigned)next.rank) ||
            !describe(&next, next.rank, all, total))
            continue;
        hwloc_bitmap_set(covered, (unsigned)next.rank);
        subjects = xextend(subjects, *count, sizeof *subjects);
        subjects[(*count)++] = next;
    }
    return subjects;
}

struct subject *subjects_find(const struct node *node, const struct company *company,
                              const json_t *question, json_t *answer, size_t *count)
{
    hwloc_bitmap_t wanted = answer_read_set(json_object_get(question, "ranks"));
    hwloc_bitmap_t covered = answer_read_set(NULL);
    size_t total = 0;
    struct tracked *all = company ? meter_list(node->meter, &total) : NULL;
    struct subject *subjects = NULL;
    const struct crew *crew;
    bool is_foreign = subjects_are_foreign(company);

    for (size_t i = 0; is_foreign && i < total; i++)
        all[i].rank = read_foreign_number(all[i].process.pid, "RANK");
    if (total > 0)
        qsort(all, total, sizeof *all, compare_tracked);
    *count = 0;
    if (is_foreign)
        subjects = find_foreign(all, total, wanted, covered, count);
    for (size_t c = 0; !is_foreign && (crew = company_crew(company, c)); c++) {
        const struct plan *plan = crew_plan(crew);

        for (int i = 0; i < plan->world.local_count; i++) {
            struct subject next = {wire_int(plan->description, "first_task") +
                                       plan->world.local_ranks[i],
                                   crew_pid(crew, i)};

            if (!is_wanted(wanted, next.rank))
                continue;
            hwloc_bitmap_set(covered, (unsigned)next.rank);
            if (next.leader && describe(&next, plan->metered[i], all, total)) {
                subjects = xextend(subjects, *count, sizeof *subjects);
                subjects[(*count)++] = next;
            } else {
                answer_excuse(answer, next.rank, plan->metered[i] < 0 ? "not started" : "ended");
            }
        }
    }
    json_object_set_new(answer, "covered", answer_write_set(covered));
    free(all);
    hwloc_bitmap_free(covered);
    hwloc_bitmap_free(wanted);
    return subjects;
}
