#include "launcher/usage/reaper.h"

#include <search.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"

static struct {
    ev_signal signal;
    reaper_fn *observer;
    void *context;
    reaper_tracer_fn *tracer;
    void *tracer_context;
    void *watchers; /* a tree of those whose children are not reaped yet */
} reaper;

static int compare_pids(const void *a, const void *b)
{
    return ((const ev_child *)a)->pid - ((const ev_child *)b)->pid;
}

static ev_child *find_watcher(pid_t pid)
{
    ev_child **found = tfind(&(ev_child){.pid = pid}, &reaper.watchers, compare_pids);

    return found ? *found : NULL;
}

/* The child is only looked at first, because its group goes with it. */
static bool reap(struct remains *remains)
{
    siginfo_t child = {0};

    if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) < 0 || child.si_pid == 0)
        return false;
    *remains = (struct remains){child.si_pid, getpgid(child.si_pid)};
    return wait4(child.si_pid, &remains->wait_status, WNOHANG, &remains->usage) > 0;
}

/* One child at a time, so that each watcher has run before the next child is observed. */
static void on_signal(struct ev_loop *loop, ev_signal *signal, int events)
{
    struct remains remains;

    if (!reap(&remains))
        return;
    ev_feed_event(loop, signal, EV_SIGNAL);
    if (reaper.tracer ? reaper.tracer(reaper.tracer_context, remains.pid, remains.wait_status)
                      : WIFSTOPPED(remains.wait_status))
        return;
    if (reaper.observer)
        reaper.observer(reaper.context, &remains);
    ev_child *watcher = find_watcher(remains.pid);
    if (watcher) {
        tdelete(watcher, &reaper.watchers, compare_pids);
        watcher->rpid = remains.pid;
        watcher->rstatus = remains.wait_status;
        ev_feed_event(loop, watcher, EV_CHILD);
    }
}

void reaper_open(struct ev_loop *loop, reaper_fn *observer, void *context)
{
    reaper.observer = observer;
    reaper.context = context;
    ev_signal_init(&reaper.signal, on_signal, SIGCHLD);
    ev_set_priority(&reaper.signal, EV_MAXPRI);
    ev_signal_start(loop, &reaper.signal);
    ev_unref(loop);
}

void reaper_close(struct ev_loop *loop)
{
    ev_ref(loop);
    ev_signal_stop(loop, &reaper.signal);
}

void reaper_start(struct ev_loop *loop, ev_child *watcher)
{
    if (ev_is_active(watcher))
        return;
    ev_set_priority(watcher, EV_MAXPRI);
    xcheck(tsearch(watcher, &reaper.watchers, compare_pids));
    watcher->active = 1;
    ev_ref(loop);
}

void reaper_stop(struct ev_loop *loop, ev_child *watcher)
{
    ev_clear_pending(loop, watcher);
    if (!ev_is_active(watcher))
        return;
    if (find_watcher(watcher->pid) == watcher)
        tdelete(watcher, &reaper.watchers, compare_pids);
    watcher->active = 0;
    ev_unref(loop);
}

void reaper_trace(reaper_tracer_fn *tracer, void *context)
{
    reaper.tracer = tracer;
    reaper.tracer_context = context;
}
