#include "launcher/agent/family.h"

#include <ctype.h>
#include <dirent.h>
#include <ev.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "launcher/agent/segments.h"

#define COURTESY_SECONDS 2.0
#define PATIENCE_SECONDS 10.0

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_GROUP = 5,
    STAT_SESSION = 6,
    STAT_USER = 14,
    STAT_SYSTEM = 15,
    STAT_REAPED_USER = 16,
    STAT_REAPED_SYSTEM = 17,
    STAT_THREADS = 20,
    STAT_BIRTH = 22,
    STAT_RESIDENT = 24,
    STAT_CAUGHT = 34
};

void family_found(const char *name)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    /* signal() refuses the C library's own two, which posix_spawn() leaves ignored. */
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, &(struct sigaction){0}, NULL, NSIG / 8);
    prctl(PR_SET_NAME, name);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

bool family_exists(void)
{
    return waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/* The name may hold anything, so the fields are counted from its last parenthesis. */
static bool parse_stat(char *text, struct relative *relative)
{
    char *name = strchr(text, '(');
    char *at = strrchr(text, ')');
    long long fields[STAT_CAUGHT + 1] = {0};
    double ticks = (double)sysconf(_SC_CLK_TCK);

    if (!name || !at || strlen(at) < 4)
        return false;
    char state = at[2];
    *at = '\0';
    at += 3;
    for (int field = STAT_STATE + 1; field <= STAT_CAUGHT; field++)
        fields[field] = (long long)strtoull(at, &at, 10);
    *relative = (struct relative){
        .pid = (pid_t)strtol(text, NULL, 10),
        .parent = (pid_t)fields[STAT_PARENT],
        .session = (pid_t)fields[STAT_SESSION],
        .caught = (unsigned long long)fields[STAT_CAUGHT],
        .is_muster = strcmp(name + 1, KEEPER_NAME) == 0 || strcmp(name + 1, AGENT_NAME) == 0 ||
                     strcmp(name + 1, WORKER_NAME) == 0,
        .group = (pid_t)fields[STAT_GROUP],
        .birth = fields[STAT_BIRTH],
        .user_seconds = (double)(fields[STAT_USER] + fields[STAT_REAPED_USER]) / ticks,
        .system_seconds = (double)(fields[STAT_SYSTEM] + fields[STAT_REAPED_SYSTEM]) / ticks,
        .resident_bytes = fields[STAT_RESIDENT] * sysconf(_SC_PAGESIZE),
        .state = state,
        .threads = (int)fields[STAT_THREADS],
    };
    snprintf(relative->name, sizeof relative->name, "%s", name + 1);
    /* A process whose first thread has ended looks like a zombie. */
    return state != 'Z' || fields[STAT_THREADS] > 1;
}

bool family_inspect(pid_t pid, struct relative *relative)
{
    struct buffer text = {0};
    struct error vanished;
    char *path = xasprintf("/proc/%d/stat", pid);
    bool lives = file_read(path, 1024, &text, &vanished) == 0 && text.size > 0 &&
                 parse_stat(text.data, relative);

    buffer_release(&text);
    free(path);
    return lives;
}

/* Returns false for one that has ended. */
static bool add_process(pid_t pid, struct relative **all, size_t *count)
{
    struct relative next;

    if (!family_inspect(pid, &next))
        return false;
    *all = xextend(*all, *count, sizeof **all);
    (*all)[(*count)++] = next;
    return true;
}

/* The next entry that is a number, or 0. */
static pid_t next_number(DIR *folder)
{
    for (struct dirent *entry; folder && (entry = readdir(folder));)
        if (isdigit((unsigned char)entry->d_name[0]))
            return (pid_t)strtol(entry->d_name, NULL, 10);
    return 0;
}

/* Returns false if the list may have a gap, which the kernel leaves behind a child that is reaped
 * while it is read. */
static bool add_children_of_thread(pid_t pid, pid_t thread, struct relative **all, size_t *count)
{
    char *path = xasprintf("/proc/%d/task/%d/children", pid, thread);
    struct buffer text = {0};
    bool is_whole = file_read(path, FILE_MAX_TEXT, &text, &(struct error){0}) == 0;
    pid_t child;

    for (char *at = text.data; is_whole && at && (child = (pid_t)strtol(at, &at, 10)) > 0;)
        is_whole = add_process(child, all, count) || kill(child, 0) == 0;
    buffer_release(&text);
    free(path);
    return is_whole;
}

static bool add_children(pid_t pid, int threads, struct relative **all, size_t *count)
{
    if (threads == 1)
        return add_children_of_thread(pid, pid, all, count);
    char *path = xasprintf("/proc/%d/task", pid);
    DIR *tasks = opendir(path);
    bool is_whole = tasks;

    for (pid_t thread; is_whole && (thread = next_number(tasks));)
        is_whole = add_children_of_thread(pid, thread, all, count);
    if (tasks)
        closedir(tasks);
    free(path);
    return is_whole;
}

/* At least the descendants. Going down the kernel's lists of children spares reading a large
 * machine's thousands of processes, but counts only if nothing has ended on the way. */
static struct relative *list_candidates(size_t *count)
{
    struct relative *all = NULL;

    *count = 0;
    bool is_whole = add_children(getpid(), 0, &all, count);
    for (size_t i = 0; is_whole && i < *count; i++)
        is_whole = add_children(all[i].pid, all[i].threads, &all, count);
    if (is_whole)
        return all;
    DIR *processes = opendir("/proc");
    free(all);
    all = NULL;
    *count = 0;
    for (pid_t pid; (pid = next_number(processes));)
        add_process(pid, &all, count);
    if (processes)
        closedir(processes);
    return all;
}

static int compare_parents(const void *a, const void *b)
{
    const struct relative *one = a, *other = b;

    return one->parent != other->parent ? one->parent - other->parent : one->pid - other->pid;
}

static size_t first_child(const struct relative *sorted, size_t count, pid_t parent)
{
    size_t low = 0;

    while (low < count) {
        size_t middle = (low + count) / 2;

        if (sorted[middle].parent < parent)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

struct relative *family_list(family_skip_fn *skip, void *context, size_t *count)
{
    size_t total = 0;
    struct relative *all = family_exists() ? list_candidates(&total) : NULL;
    struct relative *family = xcalloc(total, sizeof *family);

    *count = 0;
    if (!all)
        return family;
    qsort(all, total, sizeof *all, compare_parents);
    for (size_t visited = 0; visited <= *count; visited++) {
        pid_t parent = visited ? family[visited - 1].pid : getpid();

        for (size_t i = first_child(all, total, parent);
             i < total && all[i].parent == parent && *count < total; i++)
            /* A thread that ends hands its children to another, so one may have been listed twice.
             */
            if ((i == 0 || all[i].pid != all[i - 1].pid) && (!skip || !skip(context, &all[i])))
                family[(*count)++] = all[i];
    }
    free(all);
    return family;
}

/* Reaps what has ended, and returns whether any child is left. */
static bool has_children(void)
{
    pid_t pid;

    while ((pid = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return pid == 0;
}

struct cull {
    family_skip_fn *skip;
    void *context;
    bool courteous;
    bool has_spared;
};

static bool is_spared(void *context, const struct relative *relative)
{
    struct cull *cull = context;

    if (cull->skip && cull->skip(cull->context, relative))
        return true;
    if (!cull->courteous || !relative->is_muster)
        return false;
    kill(relative->pid, SIGCONT);
    return cull->has_spared = true;
}

bool family_cull(family_skip_fn *skip, void *context, double began)
{
    struct cull cull = {skip, context, ev_time() - began < COURTESY_SECONDS};
    size_t count;
    struct relative *family = family_list(is_spared, &cull, &count);

    for (size_t i = 0; i < count; i++) {
        segments_remove(family[i].pid);
        kill(family[i].pid, SIGKILL);
    }
    free(family);
    return (count > 0 || cull.has_spared) && ev_time() - began < PATIENCE_SECONDS;
}

void family_sweep(void)
{
    ev_tstamp began = ev_time();

    for (useconds_t pause = 200; has_children() && ev_time() - began < PATIENCE_SECONDS;
         pause += pause < 20000 ? pause / 2 : 0) {
        family_cull(NULL, NULL, began);
        usleep(pause);
    }
}
