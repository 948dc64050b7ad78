#include "launcher/site/uplink.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/memory.h"
#include "launcher/site/approach.h"

#define CALL_SECONDS 3.0
#define FIRST_PAUSE 0.05
#define LONGEST_PAUSE 1.0

struct uplink {
    struct ev_loop *loop;
    const struct daemon_setting *setting;
    struct callers *callers;
    ev_io warden;
    ev_prepare review;
    ev_timer call;
    double pause;
    double join_time;
    struct error last; /* what it has said */
};

/* The call blocks. Jobs run on meanwhile, and there is nobody to tell of them. */
static void on_call(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct uplink *uplink = watcher->data;
    const struct charter *charter = uplink->setting->charter;
    struct error news;
    int fd = approach_controller(charter, uplink->setting->node, CALL_SECONDS, &news);

    ev_now_update(loop);
    if (fd >= 0) {
        error_set(&news, "has joined the cluster %s", charter->name);
        uplink->join_time = ev_now(loop);
        callers_adopt(uplink->callers, fd);
    }
    if (strcmp(news.text, uplink->last.text) != 0)
        fprintf(stderr, "muster-node: %s %s\n", uplink->setting->node, news.text);
    uplink->last = news;
}

static void on_review(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    struct uplink *uplink = watcher->data;

    if (callers_exist(uplink->callers) || ev_is_active(&uplink->call))
        return;
    if (uplink->join_time > 0 && ev_now(loop) - uplink->join_time > LONGEST_PAUSE)
        uplink->pause = 0;
    uplink->join_time = 0;
    ev_timer_set(&uplink->call, uplink->pause, 0);
    ev_timer_start(loop, &uplink->call);
    uplink->pause = MIN(uplink->pause + FIRST_PAUSE, LONGEST_PAUSE);
}

/* It never writes. */
static void on_warden(struct ev_loop *loop, ev_io *watcher, int events)
{
    ev_io_stop(loop, watcher);
    kill(getpid(), SIGTERM);
}

struct uplink *uplink_create(struct ev_loop *loop, const struct daemon_setting *setting,
                             struct callers *callers)
{
    struct uplink *uplink = xmalloc(sizeof *uplink);

    *uplink = (struct uplink){loop, setting, callers};
    ev_io_init(&uplink->warden, on_warden, STDIN_FILENO, EV_READ);
    ev_prepare_init(&uplink->review, on_review);
    ev_set_priority(&uplink->review, EV_MINPRI); /* after callers have been closed */
    ev_init(&uplink->call, on_call);
    uplink->review.data = uplink->call.data = uplink;
    ev_io_start(loop, &uplink->warden);
    ev_prepare_start(loop, &uplink->review);
    return uplink;
}

void uplink_destroy(struct uplink *uplink)
{
    if (!uplink)
        return;
    ev_io_stop(uplink->loop, &uplink->warden);
    ev_prepare_stop(uplink->loop, &uplink->review);
    ev_timer_stop(uplink->loop, &uplink->call);
    free(uplink);
}
