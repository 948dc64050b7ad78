/* The undo record maps each policy's folder to the old contents of the files that were written.
 * A lock on that folder keeps other jobs off, whoever's they are. It goes when an agent is killed,
 * and from then until the keeper has restored, the record itself does so.
 */
#include "launcher/usage/frequency.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/knob.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/agent/scratch.h"

#define RECORD "frequency.json"
#define CPUFREQ "/sys/devices/system/cpu/cpu%d/cpufreq"
#define GOVERNOR "scaling_governor"
#define FIXED "scaling_setspeed"
#define LEAST "scaling_min_freq"
#define MOST "scaling_max_freq"

enum {
    MADE_UP_STEPS = 64,
    MAX_STEPS = 1024,
    LOCK_TRIES = 50,
    LOCK_PAUSE_MICROSECONDS = 4000
};

struct frequency {
    struct speed_request request;
    char *folder;
    hwloc_bitmap_t cpus;
    hwloc_bitmap_t set;
    json_t *undo;
    int *locks;
    size_t lock_count;
    int tries_left; /* for a job that is just giving up borrowed CPUs */
};

struct frequency *frequency_create(const struct speed_request *request, const char *folder)
{
    struct frequency *frequency = xmalloc(sizeof *frequency);

    *frequency = (struct frequency){*request, xstrdup(folder), xcheck(hwloc_bitmap_alloc()),
                                    xcheck(hwloc_bitmap_alloc()), json_object()};
    return frequency;
}

static void give_up_all(struct frequency *frequency)
{
    frequency_restore(frequency->folder);
    while (frequency->lock_count > 0)
        close(frequency->locks[--frequency->lock_count]);
    json_object_clear(frequency->undo);
    hwloc_bitmap_zero(frequency->set);
}

void frequency_destroy(struct frequency *frequency)
{
    if (!frequency)
        return;
    give_up_all(frequency);
    hwloc_bitmap_free(frequency->cpus);
    hwloc_bitmap_free(frequency->set);
    json_decref(frequency->undo);
    free(frequency->locks);
    free(frequency->folder);
    free(frequency);
}

/* Older kernels refuse limits that cross, so the maximum is tried on both sides of the minimum. */
static int write_values(const char *policy, const json_t *values, struct error *error)
{
    static const char *const order[] = {MOST, LEAST, MOST, GOVERNOR, FIXED};
    int result = 0;

    for (size_t i = 0; i < LENGTH(order); i++) {
        const char *value = wire_name(values, order[i]);

        if (*value && knob_write(policy, order[i], "%s", value) < 0 && i > 0 && result == 0)
            result = error_system(error, "cannot write %s", order[i]);
    }
    return result;
}

void frequency_restore(const char *folder)
{
    char *path = xasprintf("%s/" RECORD, folder);
    json_t *undo = json_load_file(path, 0, NULL);
    const char *policy;
    json_t *values;
    struct error ignored;

    json_object_foreach (undo, policy, values)
        write_values(policy, values, &ignored);
    if (undo)
        unlink(path);
    json_decref(undo);
    free(path);
}

static int compare_steps(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void read_words(const char *policy, const char *name, struct strv *words)
{
    char *text = knob_read(policy, name);

    strv_split(words, text, " \n");
    free(text);
}

static size_t read_steps(const char *policy, int64_t steps[MAX_STEPS])
{
    struct strv words = {0};
    size_t count = 0;

    read_words(policy, "scaling_available_frequencies", &words);
    for (; count < words.count && count < MAX_STEPS; count++)
        steps[count] = strtoll(words.items[count], NULL, 10);
    strv_release(&words);
    qsort(steps, count, sizeof *steps, compare_steps);
    if (count > 0)
        return count;
    int64_t least = knob_number(policy, "cpuinfo_min_freq");
    int64_t most = knob_number(policy, "cpuinfo_max_freq");
    if (least < 0 || most < 0) {
        least = knob_number(policy, LEAST);
        most = knob_number(policy, MOST);
    }
    for (; least >= 0 && most >= least && count < MADE_UP_STEPS; count++)
        steps[count] = least + (most - least) * (int64_t)count / (MADE_UP_STEPS - 1);
    return count;
}

static bool offers_governor(const char *policy, const char *governor)
{
    struct strv words = {0};

    read_words(policy, "scaling_available_governors", &words);
    bool offered = words.count == 0 || strv_contains(&words, governor);
    strv_release(&words);
    return offered;
}

/* Fills in what to write to which file. */
static int choose_values(struct speed_request request, const char *policy, json_t *values,
                         struct error *error)
{
    int64_t steps[MAX_STEPS];
    size_t count = read_steps(policy, steps);

    if (request.governor && !offers_governor(policy, request.governor)) {
        if (!request.fixed)
            return error_set(error, "the driver has no governor %s", request.governor);
        /* Equal limits hold the speed under any governor. */
        request = (struct speed_request){.least = request.fixed, .most = request.fixed};
    }
    if ((request.fixed || request.least) && count == 0)
        return error_set(error, "the driver names no frequencies");
    if (request.least &&
        speed_resolve(request.least, steps, count) > speed_resolve(request.most, steps, count))
        return error_set(error, "the minimum is above the maximum");
    const char *const names[] = {FIXED, LEAST, MOST};
    const int64_t speeds[] = {request.fixed, request.least, request.most};
    for (size_t i = 0; i < LENGTH(names); i++)
        if (speeds[i])
            json_object_set_new(values, names[i],
                                json_sprintf("%" PRId64, speed_resolve(speeds[i], steps, count)));
    if (request.governor)
        json_object_set_new(values, GOVERNOR, json_string(request.governor));
    return 0;
}

static bool is_in_a_record(const char *policy)
{
    struct strv paths = {0};
    bool found = false;

    scratch_find(RECORD, &paths);
    for (size_t i = 0; i < paths.count && !found; i++) {
        json_t *undo = json_load_file(paths.items[i], 0, NULL);

        found = json_object_get(undo, policy) != NULL;
        json_decref(undo);
    }
    strv_release(&paths);
    return found;
}

/* Returns the locked descriptor. */
static int lock_policy(struct frequency *frequency, const char *policy, json_t *values,
                       struct error *error)
{
    const char *name;
    json_t *value;

    json_object_foreach (values, name, value) {
        char *path = xasprintf("%s/%s", policy, name);
        int result = access(path, W_OK) < 0 ? error_system(error, "cannot write %s", name) : 0;

        free(path);
        if (result < 0)
            return -1;
    }
    int fd = open(policy, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_system(error, "cannot open %s", policy);
    do {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0 && !is_in_a_record(policy))
            return fd;
    } while (frequency->tries_left-- > 0 && usleep(LOCK_PAUSE_MICROSECONDS) == 0);
    close(fd);
    return error_set(error, "another job has set it");
}

static int save_record(const struct frequency *frequency, struct error *error)
{
    char *path = xasprintf("%s/" RECORD, frequency->folder);
    char *text = xcheck(json_dumps(frequency->undo, JSON_COMPACT));
    int result = file_replace(path, text, strlen(text), error);

    free(text);
    free(path);
    return result;
}

static int note_old_values(struct frequency *frequency, const char *policy, const json_t *values,
                           struct error *error)
{
    static const char *const names[] = {GOVERNOR, FIXED, LEAST, MOST};
    json_t *old = json_object();

    for (size_t i = 0; i < LENGTH(names); i++) {
        bool changes = json_object_get(values, names[i]) != NULL;
        /* The userspace governor's speed is lost with it. */
        bool is_lost =
            strcmp(names[i], FIXED) == 0 && strcmp(wire_name(old, GOVERNOR), "userspace") == 0;
        char *text = changes || is_lost ? knob_read(policy, names[i]) : NULL;

        if (changes && !text) {
            error_system(error, "cannot read %s", names[i]);
            json_decref(old);
            return -1;
        }
        if (text)
            json_object_set_new(old, names[i], json_string(text));
        free(text);
    }
    if (json_object_set_new(frequency->undo, policy, old) < 0)
        return error_set(error, "the path %s is not Unicode", policy);
    if (save_record(frequency, error) == 0)
        return 0;
    json_object_del(frequency->undo, policy);
    return -1;
}

static int set_policy(struct frequency *frequency, const char *policy, struct error *error)
{
    json_t *values = json_object();
    struct error ignored;
    int lock = choose_values(frequency->request, policy, values, error) < 0
                   ? -1
                   : lock_policy(frequency, policy, values, error);
    int result = lock < 0 ? -1 : note_old_values(frequency, policy, values, error);

    if (result == 0 && (result = write_values(policy, values, error)) < 0) {
        write_values(policy, json_object_get(frequency->undo, policy), &ignored);
        json_object_del(frequency->undo, policy);
        save_record(frequency, &ignored);
    }
    if (result == 0) {
        frequency->locks = xextend(frequency->locks, frequency->lock_count, sizeof(int));
        frequency->locks[frequency->lock_count++] = lock;
    } else if (lock >= 0) {
        close(lock);
    }
    json_decref(values);
    return result;
}

/* Sets `members` to the running CPUs of the same policy. */
static int set_cpu(struct frequency *frequency, int cpu, hwloc_bitmap_t members,
                   struct error *error)
{
    char *link = file_system_path(CPUFREQ, cpu);
    char *policy = realpath(link, NULL);
    struct strv words = {0};

    free(link);
    hwloc_bitmap_only(members, (unsigned)cpu);
    if (!policy)
        return error_set(error, "the kernel offers no frequency control");
    read_words(policy, "affected_cpus", &words);
    if (words.count == 0)
        read_words(policy, "related_cpus", &words);
    for (size_t i = 0; i < words.count; i++)
        hwloc_bitmap_set(members, (uint16_t)strtoul(words.items[i], NULL, 10));
    int result = hwloc_bitmap_isincluded(members, frequency->cpus)
                     ? set_policy(frequency, policy, error)
                     : error_set(error, "the clock is shared with CPUs outside the job");
    strv_release(&words);
    free(policy);
    return result;
}

int frequency_apply(struct frequency *frequency, hwloc_const_bitmap_t cpus, struct error *error)
{
    const char *note = getenv(FREQUENCY_VARIABLE);

    if (note)
        return *note ? error_set(error, "%s", note) : 0;
    hwloc_bitmap_t members = xcheck(hwloc_bitmap_alloc());
    hwloc_bitmap_t failed = xcheck(hwloc_bitmap_alloc());
    struct error later;
    char *list = NULL;

    if (!hwloc_bitmap_isincluded(frequency->set, cpus))
        give_up_all(frequency);
    hwloc_bitmap_copy(frequency->cpus, cpus);
    frequency->tries_left = LOCK_TRIES;
    for (int cpu = -1; (cpu = hwloc_bitmap_next(cpus, cpu)) >= 0;) {
        if (hwloc_bitmap_isset(frequency->set, (unsigned)cpu) ||
            hwloc_bitmap_isset(failed, (unsigned)cpu))
            continue;
        int result = set_cpu(frequency, cpu, members, hwloc_bitmap_iszero(failed) ? error : &later);
        hwloc_bitmap_t outcome = result == 0 ? frequency->set : failed;
        hwloc_bitmap_or(outcome, outcome, members);
    }
    hwloc_bitmap_and(failed, failed, cpus);
    int count = hwloc_bitmap_weight(failed);
    if (count > 0) {
        hwloc_bitmap_list_asprintf(&list, failed);
        error_set(error, "cannot set the frequency of CPU%s %.200s: %s", count > 1 ? "s" : "",
                  (char *)xcheck(list), error->text);
    }
    free(list);
    hwloc_bitmap_free(members);
    hwloc_bitmap_free(failed);
    return count > 0 ? -1 : 0;
}

int64_t frequency_read(int cpu)
{
    char *policy = file_system_path(CPUFREQ, cpu);
    int64_t khz = knob_number(policy, "scaling_cur_freq");

    free(policy);
    return khz > 0 ? khz : -1;
}
