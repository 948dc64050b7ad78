#include "alloc/site.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hostrange.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/rankmap.h"

static int read_slurm_counts(const char *variable, int *counts, size_t nodes, struct error *error)
{
    const char *text = getenv(variable);

    if (!hostrange_parse_counts(text, counts, nodes))
        return error_set(error, "%s=%.200s does not describe %zu nodes", variable, text ? text : "",
                         nodes);
    return 0;
}

static int add_limited(struct hosts *hosts, const char *name, int slots, int capacity,
                       struct error *error)
{
    if (hosts_add(hosts, name, slots, error) < 0)
        return -1;
    hosts_limit_last(hosts, capacity > slots ? capacity : slots);
    return 0;
}

static int read_slurm(struct hosts *hosts, const char *list, struct error *error)
{
    struct strv names = {0};
    int result = hostrange_expand(list, &names, error);
    int *tasks = xcalloc(names.count, sizeof(int));
    int *cpus = xcalloc(names.count, sizeof(int));
    bool has_tasks =
        result == 0 && read_slurm_counts("SLURM_TASKS_PER_NODE", tasks, names.count, error) == 0;

    /* Inside a job step the tasks are the step's, and may not cover the allocation. */
    if (result == 0 && read_slurm_counts("SLURM_JOB_CPUS_PER_NODE", cpus, names.count, error) < 0 &&
        !has_tasks)
        result = -1;
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = add_limited(hosts, names.items[i], has_tasks ? tasks[i] : cpus[i], cpus[i], error);
    free(tasks);
    free(cpus);
    strv_release(&names);
    return result;
}

static int add_counted(struct hosts *hosts, char *const *name_and_count, struct error *error)
{
    int slots;

    if (!name_and_count[1])
        return error_set(error, "%.200s has no count", name_and_count[0]);
    if (quantity_parse_int(name_and_count[1], 1, RANKMAP_MAX_PER_NODE, &slots, error) < 0)
        return -1;
    return add_limited(hosts, name_and_count[0], slots, slots, error);
}

/* `host count host count ...` */
static int read_lsf(struct hosts *hosts, const char *pairs, struct error *error)
{
    struct strv words = {0};
    int result = 0;

    strv_split(&words, pairs, " \t");
    for (size_t i = 0; result == 0 && i < words.count; i += 2)
        result = add_counted(hosts, words.items + i, error);
    strv_release(&words);
    return result;
}

/* PBS has a line for each slot; Grid Engine's lines are `host slots queue processors`. */
static int read_node_file(struct hosts *hosts, const char *path, struct error *error)
{
    struct strv lines = {0};
    int result = file_read_lines(path, &lines, error);

    for (size_t i = 0; result == 0 && i < lines.count; i++) {
        struct strv words = {0};

        strv_split(&words, lines.items[i], " \t");
        if (words.count > 0)
            result = words.count > 1 ? add_counted(hosts, words.items, error)
                                     : add_limited(hosts, words.items[0], 1, 1, error);
        if (result < 0)
            error_set(error, "%s:%zu: %s", path, i + 1, error->text);
        strv_release(&words);
    }
    strv_release(&lines);
    return result;
}

static const struct {
    const char *name;
    const char *variable;
    const char *job_variable;
    int (*read)(struct hosts *hosts, const char *value, struct error *error);
    const char *file_variable; /* names a file that is removed at the job's end */
} sites[] = {
    [SITE_SLURM] = {"Slurm", "SLURM_JOB_NODELIST", "SLURM_JOB_ID", read_slurm},
    [SITE_PBS] = {"PBS", "PBS_NODEFILE", "PBS_JOBID", read_node_file, "PBS_NODEFILE"},
    [SITE_LSF] = {"LSF", "LSB_MCPU_HOSTS", "LSB_JOBID", read_lsf, "LSB_DJOB_HOSTFILE"},
    [SITE_GRID_ENGINE] = {"Grid Engine", "PE_HOSTFILE", "JOB_ID", read_node_file, "PE_HOSTFILE"},
};

enum site_kind site_detect(void)
{
    if (getenv("MUSTER_JOB_ID"))
        return SITE_NONE;
    for (size_t kind = SITE_NONE + 1; kind < LENGTH(sites); kind++) {
        const char *value = getenv(sites[kind].variable);

        if (value && *value)
            return (enum site_kind)kind;
    }
    return SITE_NONE;
}

const char *site_name(enum site_kind kind)
{
    return sites[kind].name;
}

const char *site_job_id(void)
{
    enum site_kind kind = site_detect();

    return kind == SITE_NONE ? NULL : getenv(sites[kind].job_variable);
}

/* srun's second answer is for a job that Slurm has forgotten. */
bool site_has_ended(const char *complaint)
{
    enum site_kind kind = site_detect();
    const char *path = sites[kind].file_variable ? getenv(sites[kind].file_variable) : NULL;

    if (kind == SITE_SLURM)
        return (strstr(complaint, "Slurm job ") && strstr(complaint, " has expired")) ||
               strstr(complaint, "Invalid job id specified");
    return path && *path == '/' && access(path, F_OK) < 0 && errno == ENOENT;
}

struct hosts *site_hosts(enum site_kind kind, struct error *error)
{
    struct hosts *hosts = hosts_create();
    int result = sites[kind].read(hosts, getenv(sites[kind].variable), error);

    if (result == 0 && hosts_count(hosts) == 0)
        result = error_set(error, "%s names no host", sites[kind].variable);
    if (result == 0)
        return hosts;
    error_set(error, "cannot read the %s allocation: %s", site_name(kind), error->text);
    hosts_destroy(hosts);
    return NULL;
}

static int select_host(enum site_kind kind, const struct hosts *allocated, struct host wanted,
                       struct host *granted, struct error *error)
{
    int index = hosts_find(allocated, wanted.name);

    if (index < 0)
        return error_set(error, "%s is not in the %s allocation", wanted.name, site_name(kind));
    *granted = hosts_at(allocated, (size_t)index);
    if (wanted.slots > granted->capacity)
        return error_set(error, "%s is listed with %d slots, but the %s allocation has %d there",
                         wanted.name, wanted.slots, site_name(kind), granted->capacity);
    return 0;
}

struct hosts *site_select(enum site_kind kind, const struct hosts *allocated,
                          const struct hosts *chosen, struct error *error)
{
    struct hosts *hosts = hosts_create();
    size_t count;
    const struct host_mention *mentions = hosts_mentions(chosen, &count);

    for (size_t i = 0; i < count; i++) {
        struct host wanted = hosts_at(chosen, mentions[i].host);
        struct host granted = {0};
        bool is_new = mentions[i].host == hosts_count(hosts);

        if (select_host(kind, allocated, wanted, &granted, error) < 0 ||
            hosts_add(hosts, granted.name, wanted.slots ? mentions[i].ranks : granted.slots,
                      error) < 0) {
            hosts_destroy(hosts);
            return NULL;
        }
        hosts_limit_last(hosts, is_new ? granted.capacity : 0);
        if (mentions[i].slot)
            hosts_pin_last(hosts, mentions[i].slot);
    }
    return hosts;
}
