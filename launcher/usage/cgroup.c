/* The cgroup v2 back end: a group for the job, and one inside it for each rank.
 *
 * The job's group is always made below the caller's, whose limits therefore go on holding and
 * whose settings are never changed. A group with processes cannot hand the memory controller down,
 * unless it is the root. Elsewhere the groups still tell membership and CPU time exactly, and
 * memory is left to the tracker.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/knob.h"
#include "base/memory.h"
#include "base/strv.h"
#include "base/token.h"
#include "launcher/usage/backend.h"
#include "launcher/usage/cgroup.h"

#define NOTE "cgroup" /* in the scratch folder: a link to the job's group */
#define PREFIX "muster-"

struct cgroup {
    char *job;
    struct strv ranks;
    bool has_memory;
};

struct listing {
    struct tracked *all;
    size_t count;
};

static bool is_cgroup(const char *path)
{
    struct statfs system;

    return statfs(path, &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC;
}

char *cgroup_find_own(struct error *error)
{
    const char *mount = is_cgroup("/sys/fs/cgroup")           ? "/sys/fs/cgroup"
                        : is_cgroup("/sys/fs/cgroup/unified") ? "/sys/fs/cgroup/unified"
                                                              : NULL;
    char *text = mount ? knob_read("/proc/self", "cgroup") : NULL;
    struct strv lines = {0};
    char *path = NULL;

    strv_split(&lines, text, "\n");
    for (size_t i = 0; i < lines.count && !path; i++)
        if (strncmp(lines.items[i], "0::/", 4) == 0 && !strstr(lines.items[i], "/.."))
            path = xasprintf("%s%s", mount, lines.items[i][4] ? lines.items[i] + 3 : "");
    strv_release(&lines);
    free(text);
    if (!path)
        error_set(error, "cgroup v2 is not mounted");
    return path;
}

/* In a container the mount may start elsewhere than the names do, so the group must prove to be
 * this process's own. Moving a child out of it takes the right to write its list. */
static int check_own_group(const char *own, struct error *error)
{
    char *list = xasprintf("%s/cgroup.procs", own);
    int result = access(list, W_OK) < 0 ? error_system(error, "cannot write %s", list) : 0;
    char *text = result == 0 ? knob_read(own, "cgroup.procs") : NULL;
    bool found = false;

    for (char *at = text; at && *at && !found; at += strcspn(at, "\n"))
        found = strtol(at, &at, 10) == getpid();
    if (result == 0 && !found)
        result = error_set(error, "%s is not this process's cgroup", own);
    free(text);
    free(list);
    return result;
}

static void find_subgroups(const char *path, struct strv *subgroups)
{
    DIR *folder = opendir(path);

    for (struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
            strcmp(entry->d_name, "..") != 0)
            strv_addf(subgroups, "%s/%s", path, entry->d_name);
    if (folder)
        closedir(folder);
}

static int remove_group(const char *path)
{
    struct strv subgroups = {0};

    if (rmdir(path) == 0)
        return 0;
    find_subgroups(path, &subgroups);
    for (size_t i = 0; i < subgroups.count; i++)
        remove_group(subgroups.items[i]);
    strv_release(&subgroups);
    return rmdir(path);
}

static void clean(const char *folder)
{
    char *note = xasprintf("%s/" NOTE, folder);
    char path[PATH_MAX] = "";

    if (readlink(note, path, sizeof path - 1) > 0) {
        bool is_ours = strncmp(basename(path), PREFIX, strlen(PREFIX)) == 0 && is_cgroup(path);

        for (int i = 0; is_ours && i < 1000 && remove_group(path) < 0 && errno == EBUSY; i++) {
            knob_write(path, "cgroup.kill", "1");
            usleep(2000);
        }
        unlink(note);
    }
    free(note);
}

static int make_job_group(const char *path, const char *folder, struct error *error)
{
    char *note = xasprintf("%s/" NOTE, folder);
    int result = symlink(path, note) < 0 ? error_system(error, "cannot make %s", note) : 0;

    if (result == 0 && mkdir(path, 0755) < 0) {
        result = error_system(error, "cannot make %s", path);
        unlink(note);
    }
    free(note);
    if (result < 0)
        return -1;
    char *type = knob_read(path, "cgroup.type");
    char *probe = xasprintf("%s/probe", path);
    if (type && strcmp(type, "domain") != 0)
        result = error_set(error, "%s cannot hold processes", path);
    else if (mkdir(probe, 0755) < 0 || rmdir(probe) < 0)
        result = error_system(error, "cannot make groups in %s", path);
    if (result < 0)
        clean(folder);
    free(probe);
    free(type);
    return result;
}

static void destroy(void *self)
{
    struct cgroup *cgroup = self;

    strv_release(&cgroup->ranks);
    free(cgroup->job);
    free(cgroup);
}

static void *create(const struct tracker_setting *setting, struct error *error)
{
    char *own = cgroup_find_own(error);

    if (!own || check_own_group(own, error) < 0) {
        free(own);
        return NULL;
    }
    struct cgroup *cgroup = xcalloc(1, sizeof *cgroup);
    char *token = token_create(12);
    cgroup->job = xasprintf("%s/" PREFIX "%s", own, token);
    free(token);
    free(own);
    if (make_job_group(cgroup->job, setting->folder, error) < 0) {
        destroy(cgroup);
        return NULL;
    }
    cgroup->has_memory = knob_write(cgroup->job, "cgroup.subtree_control", "+memory") == 0;
    return cgroup;
}

static int add(void *self, int rank, int *door, struct error *error)
{
    struct cgroup *cgroup = self;
    char *path = xasprintf("%s/rank-%d", cgroup->job, rank);
    char *list = xasprintf("%s/cgroup.procs", path);

    if ((mkdir(path, 0755) < 0 && errno != EEXIST) ||
        (*door = open(list, O_WRONLY | O_CLOEXEC)) < 0) {
        error_system(error, "cannot make the cgroup %s", path);
    } else {
        strv_add(&cgroup->ranks, path);
        if (cgroup->has_memory)
            knob_write(path, "memory.oom.group", "1");
    }
    free(list);
    free(path);
    return *door < 0 ? -1 : 0;
}

/* A launch from inside a rank makes groups of its own. */
static void list_group(const char *path, int rank, struct listing *listing)
{
    char *text = knob_read(path, "cgroup.procs");
    struct strv subgroups = {0};

    for (char *at = text; at && *at; at += strcspn(at, "\n")) {
        struct tracked next = {.rank = rank};

        if (family_inspect((pid_t)strtol(at, &at, 10), &next.process)) {
            listing->all = xextend(listing->all, listing->count, sizeof *listing->all);
            listing->all[listing->count++] = next;
        }
    }
    find_subgroups(path, &subgroups);
    for (size_t i = 0; i < subgroups.count; i++)
        list_group(subgroups.items[i], rank, listing);
    strv_release(&subgroups);
    free(text);
}

static struct tracked *list(void *self, size_t *count)
{
    const struct cgroup *cgroup = self;
    struct listing listing = {0};

    for (size_t i = 0; i < cgroup->ranks.count; i++)
        list_group(cgroup->ranks.items[i], (int)i, &listing);
    *count = listing.count;
    return listing.all;
}

static bool measure(void *self, int rank, struct usage *usage)
{
    const struct cgroup *cgroup = self;
    const char *path = rank == TRACKER_JOB ? cgroup->job : cgroup->ranks.items[rank];
    char *times = knob_read(path, "cpu.stat");

    usage->user_seconds = (double)knob_field(times, "user_usec") / 1e6;
    usage->system_seconds = (double)knob_field(times, "system_usec") / 1e6;
    free(times);
    if (cgroup->has_memory) {
        usage->memory_bytes = knob_number(path, "memory.current");
        usage->peak_bytes = knob_number(path, "memory.peak"); /* since Linux 5.19 */
    }
    return cgroup->has_memory;
}

/* Without the second limit, a job that is over the first would just swap. */
static bool limit(void *self, int64_t bytes)
{
    const struct cgroup *cgroup = self;

    if (!cgroup->has_memory)
        return false;
    knob_write(cgroup->job, "memory.swap.max", bytes ? "0" : "max");
    return (bytes ? knob_write(cgroup->job, "memory.max", "%" PRId64, bytes)
                  : knob_write(cgroup->job, "memory.max", "max")) == 0;
}

/* A group without a limit shows "max", which reads as 0. */
static void grant_rdma(void *self, const char *share)
{
    const struct cgroup *cgroup = self;
    char *limits = knob_read(cgroup->job, "rdma.max");
    const char *objects = strrchr(share, '=') + 1;
    struct strv lines = {0};

    strv_split(&lines, limits, "\n");
    for (size_t i = 0; i < lines.count; i++)
        if (strncmp(lines.items[i], share, strcspn(share, " ") + 1) == 0)
            knob_write(cgroup->job, "rdma.max", "%.*s%lld", (int)(objects - share), share,
                       MIN(strtoll(objects, NULL, 10) +
                               strtoll(strrchr(lines.items[i], '=') + 1, NULL, 10),
                           INT32_MAX));
    strv_release(&lines);
    free(limits);
}

static int64_t count_events(const char *path, const char *event)
{
    char *events = knob_read(path, "memory.events");
    int64_t count = knob_field(events, event);

    free(events);
    return MAX(count, 0);
}

int64_t cgroup_count_kills(const char *path)
{
    return count_events(path, "oom_kill");
}

static bool was_killed(void *self, int rank, bool *at_limit)
{
    const struct cgroup *cgroup = self;

    if (!cgroup->has_memory || cgroup_count_kills(cgroup->ranks.items[rank]) == 0)
        return false;
    *at_limit = count_events(cgroup->job, "oom") > 0;
    return true;
}

const struct backend cgroup_backend = {
    "cgroup",
    create,
    destroy,
    add,
    list,
    measure,
    clean,
    .limit = limit,
    .was_killed = was_killed,
    .grant_rdma = grant_rdma,
};
