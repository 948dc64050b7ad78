/* Reaps this process's children in libev's place, which would drop what they have used.
 *
 * The loop must come from ev_loop_new(), since the default loop reaps by itself. An ev_child is
 * set up and read as ever, but started and stopped through the calls here. As children belong to
 * the process, there is one reaper at most.
 */
#pragma once

#include <ev.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

/* What is known of a child that has ended, be it a rank or an adopted orphan. */
struct remains {
    pid_t pid;
    pid_t group;
    int wait_status;
    struct rusage usage; /* with that of all the descendants that were waited for */
};

typedef void reaper_fn(void *context, const struct remains *remains);

/* The observer, which may be NULL, sees every child, and before its watcher does. */
void reaper_open(struct ev_loop *loop, reaper_fn *observer, void *context);
void reaper_close(struct ev_loop *loop);

/* In place of ev_child_start() and ev_child_stop(), for one pid and without tracing. */
void reaper_start(struct ev_loop *loop, ev_child *watcher);
void reaper_stop(struct ev_loop *loop, ev_child *watcher);

/* The stops and ends of threads that this process traces come to the reaper too. The tracer, which
 * may be NULL, sees every event first, and returns true for one that is not a child's end. */
typedef bool reaper_tracer_fn(void *context, pid_t thread, int wait_status);
void reaper_trace(reaper_tracer_fn *tracer, void *context);
