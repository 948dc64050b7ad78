#include "launcher/site/warden/guard.h"

#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/env.h"
#include "base/memory.h"
#include "base/queue.h"
#include "launcher/process.h"
#include "launcher/site/custody.h"
#include "launcher/site/protocol.h"
#include "launcher/site/warden/enclosure.h"
#include "launcher/site/warden/identity.h"
#include "launcher/site/warden/privacy.h"
#include "launcher/usage/cgroup.h"
#include "launcher/usage/frequency.h"
#include "topo/indexes.h"

#define TUNING_FOLDER "%s/guard-%d-" /* the slot follows */
#define PARTING_SECONDS 1.0 /* for runners whose links have closed, to remove their files */

struct tuning {
    int slot;
    char *folder;
    struct frequency *frequency;
};

struct guard {
    const struct guard_setting *setting;
    struct identity user;
    char *path;
    int enclosure; /* -1 while no runner may start */
    char *job;     /* from its prolog to its epilog */
    int64_t kills;
    struct queue tunings;
    struct error trouble;
    bool drains;
};

static int await_script(pid_t pid, double seconds, struct error *error)
{
    int process = (int)syscall(SYS_pidfd_open, pid, 0);
    bool is_late = poll(&(struct pollfd){process, POLLIN}, 1, (int)(seconds * 1000)) <= 0;
    int status = 0;

    close(process);
    kill(-pid, SIGKILL);
    waitpid(pid, &status, 0);
    char *end = process_describe_end(status);
    int result = is_late  ? error_set(error, "it has not ended in %g s", seconds)
                 : status ? error_set(error, "it %s", end)
                          : 0;
    free(end);
    return result;
}

static int run_script(const struct guard *guard, const char *kind, char *path, struct error *error)
{
    const struct charter *charter = guard->setting->charter;
    struct strv env = {0};

    if (!path)
        return 0;
    env_put(&env, "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    env_set(&env, SITE_CLUSTER_VARIABLE, "%s", charter->name);
    env_set(&env, "MUSTER_NODE", "%s", guard->setting->node);
    env_set(&env, "MUSTER_JOB_ID", "%s", guard->job);
    env_set(&env, "MUSTER_JOB_UID", "%u", guard->user.uid);
    env_set(&env, "MUSTER_JOB_USER", "%s", guard->user.name);
    int result = custody_check(path, 0, error);
    if (result == 0) {
        pid_t pid = process_start(
            &(struct process_setting){path, (char *[]){path, NULL}, env.items,
                                      .stdio = {PROCESS_NULL, STDERR_FILENO, STDERR_FILENO}});

        result = pid < 0 ? error_system(error, "cannot run %s", path)
                         : await_script(pid, charter->script_timeout, error);
    }
    strv_release(&env);
    return result < 0
               ? error_set(error, "the %s of job %s has failed: %s", kind, guard->job, error->text)
               : 0;
}

static void tune(struct guard *guard, const struct guard_order *order, struct error *note)
{
    hwloc_bitmap_t cpus = xcheck(hwloc_bitmap_alloc());
    struct speed_request speed;

    if (speed_parse(order->frequency, &speed, note) == 0 &&
        indexes_parse(order->cpus, cpus, note) == 0) {
        struct tuning *tuning = xmalloc(sizeof *tuning);
        char *folder = xasprintf(TUNING_FOLDER "%d", guard->setting->folder, getpid(), order->slot);

        mkdir(folder, 0700); /* without it nothing is set, and the note says why */
        *tuning = (struct tuning){order->slot, folder, frequency_create(&speed, folder)};
        queue_push(&guard->tunings, tuning);
        frequency_apply(tuning->frequency, cpus, note);
    }
    hwloc_bitmap_free(cpus);
}

/* A slot of -1 stands for all. */
static void restore(struct guard *guard, int slot)
{
    for (size_t i = guard->tunings.count; i-- > 0;) {
        struct tuning *tuning = queue_at(&guard->tunings, i);

        if (slot >= 0 && tuning->slot != slot)
            continue;
        queue_remove(&guard->tunings, tuning);
        frequency_destroy(tuning->frequency);
        rmdir(tuning->folder);
        free(tuning->folder);
        free(tuning);
    }
}

static void fail(struct guard *guard)
{
    guard->drains = true;
    if (guard->enclosure >= 0)
        close(guard->enclosure);
    guard->enclosure = -1;
}

static void prepare(struct guard *guard, const struct guard_order *order, struct error *note)
{
    if (guard->enclosure >= 0 && !guard->job) {
        guard->job = xstrdup(order->job);
        if (run_script(guard, "prolog", guard->setting->charter->prolog, &guard->trouble) < 0)
            fail(guard);
    }
    if (guard->enclosure >= 0 && *order->frequency)
        tune(guard, order, note);
}

static void hire(const struct guard *guard, int link)
{
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    if (guard->enclosure >= 0 && guard->job && enclosure_fork(guard->enclosure) == 0)
        identity_become(&guard->user, (char *[]){guard->setting->muster, "node", "--runner", NULL},
                        link, -1);
}

/* Returns whether the runners have stayed. */
static bool end(struct guard *guard, bool keeps)
{
    const struct charter *charter = guard->setting->charter;
    bool has_kept = keeps && !enclosure_has_strangers(guard->path) && !privacy_has_remains();
    struct error trouble;
    int result =
        has_kept || enclosure_empty(guard->path, keeps ? 0 : PARTING_SECONDS) == 0
            ? 0
            : error_set(&trouble, "processes of job %s do not die", guard->job ? guard->job : "");

    restore(guard, -1);
    if (guard->job && run_script(guard, "epilog", charter->epilog, &trouble) < 0)
        result = -1;
    if (result < 0 && !guard->drains) {
        guard->trouble = trouble;
        fail(guard);
    }
    free(guard->job);
    guard->job = NULL;
    return has_kept;
}

static void obey(struct guard *guard, const struct guard_order *order, int passed, int socket)
{
    struct guard_report report;
    struct error note = {""};

    memset(&report, 0, sizeof report);
    switch (report.verb = order->verb) {
    case GUARD_PREPARE:
        prepare(guard, order, &note);
        break;
    case GUARD_END:
        report.has_kept = end(guard, order->keeps);
        report.ran_out_of_memory = cgroup_count_kills(guard->path) > guard->kills;
        guard->kills = cgroup_count_kills(guard->path);
        break;
    case GUARD_HIRE:
        hire(guard, passed);
        return;
    default:
        restore(guard, order->slot);
        return;
    }
    report.slot = order->slot;
    report.has_failed = guard->enclosure < 0;
    report.drains = guard->drains;
    snprintf(report.text, sizeof report.text, "%.500s",
             (report.has_failed ? guard->trouble : note).text);
    orders_send(socket, &report, sizeof report, -1);
}

void guard_run(const struct guard_setting *setting, const struct confinement *confinement,
               int socket)
{
    struct guard guard = {setting, .path = enclosure_path(setting->home, getpid()),
                          .enclosure = -1};
    struct guard_order order;

    if (confinement->uid == 0 && !setting->charter->root_jobs)
        error_set(&guard.trouble, "it runs no jobs of root's, unless RootJobs is set");
    else if (identity_find(&guard.user, confinement->uid, &guard.trouble) == 0 &&
             (privacy_enter(&guard.trouble) < 0 ||
              (guard.enclosure = enclosure_make(guard.path, confinement, &guard.trouble)) < 0))
        fail(&guard);
    for (int passed; orders_receive(socket, &order, sizeof order, &passed) == 0;) {
        order.job[sizeof order.job - 1] = order.frequency[sizeof order.frequency - 1] =
            order.cpus[sizeof order.cpus - 1] = '\0';
        obey(&guard, &order, passed, socket);
        if (passed >= 0)
            close(passed);
    }
    end(&guard, false);
    queue_release(&guard.tunings);
    identity_release(&guard.user);
    free(guard.path);
}

void guard_undo(const struct guard_setting *setting, pid_t guard)
{
    char *pattern = guard ? xasprintf(TUNING_FOLDER "*", setting->folder, guard)
                          : xasprintf("%s/guard-*", setting->folder);
    glob_t found = {0};

    glob(pattern, GLOB_NOESCAPE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        frequency_restore(found.gl_pathv[i]);
        rmdir(found.gl_pathv[i]);
    }
    globfree(&found);
    free(pattern);
}
