#include "launcher/job/meetings.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/job/desk.h"
#include "launcher/job/output.h"
#include "launcher/job/worlds.h"
#include "launcher/protocol.h"
#include "launcher/tree/gather.h"

#define HEX "0123456789abcdef"

/* A share is a file with a line of JSON, the sizes of the job's worlds, and then the data. */
struct meeting {
    char *key;
    struct strv awaited; /* jobs */
    size_t arrived;
    json_t *worlds; /* of the other jobs */
    struct buffer data;
};

struct meetings {
    struct job *job;
    struct queue open;
    ev_timer poll;
};

static void destroy_meeting(struct meeting *meeting)
{
    free(meeting->key);
    strv_release(&meeting->awaited);
    json_decref(meeting->worlds);
    buffer_release(&meeting->data);
    free(meeting);
}

static bool is_running(const char *job)
{
    struct strv desks = {0};

    desk_find(job, "", &desks);
    bool running = desks.count > 0;
    strv_release(&desks);
    return running;
}

/* Returns whether the share was there. */
static bool take_share(const struct meetings *meetings, struct meeting *meeting, const char *from)
{
    char *name = xasprintf("share-%s-%s", meeting->key, from);
    char *path = desk_path(meetings->job->desk, name);
    struct buffer share = {0};
    struct error absent;
    const char *newline =
        file_read(path, SIZE_MAX, &share, &absent) == 0 ? strchr(share.data, '\n') : NULL;

    if (newline) {
        size_t line = (size_t)(newline + 1 - share.data);

        json_object_update_new(meeting->worlds, json_loadb(share.data, line, 0, NULL));
        buffer_append(&meeting->data, newline + 1, share.size - line);
        unlink(path);
    }
    buffer_release(&share);
    free(path);
    free(name);
    return newline != NULL;
}

/* Returns whether it is over. */
static bool try_meeting(const struct meetings *meetings, struct meeting *meeting)
{
    const char *missing = NULL;

    for (; !missing && meeting->arrived < meeting->awaited.count; meeting->arrived++) {
        const char *job = meeting->awaited.items[meeting->arrived];
        bool running = is_running(job); /* asked first: it may leave its share and end */

        if (take_share(meetings, meeting, job))
            continue;
        if (running)
            return false;
        missing = job;
    }
    json_t *body = gather_result_body(meeting->key);
    json_object_set(body, "worlds", meeting->worlds);
    if (missing) {
        output_say(
            meetings->job->output,
            "ranks are waiting for job %s, which has ended or was launched from another machine",
            missing);
        json_object_set_new(body, "error", json_string("unreachable"));
    }
    job_send(meetings->job, MESSAGE_GATHERED, TO_NEIGHBOUR, body, meeting->data.data,
             meeting->data.size);
    return true;
}

static void on_poll(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct meetings *meetings = watcher->data;

    for (size_t left = meetings->open.count; left > 0; left--) {
        struct meeting *meeting = queue_pop(&meetings->open);

        if (try_meeting(meetings, meeting))
            destroy_meeting(meeting);
        else
            queue_push(&meetings->open, meeting);
    }
    watcher->repeat = meetings->open.count > 0 ? DESK_POLL : 0;
    ev_timer_again(loop, watcher);
}

static void leave_share(const struct meetings *meetings, const struct meeting *meeting,
                        const json_t *own_worlds)
{
    char *line = json_dumps(own_worlds, JSON_COMPACT);
    struct buffer share = {0};
    struct strv desks = {0};
    struct error error;

    buffer_printf(&share, "%s\n", line);
    buffer_append(&share, meeting->data.data, meeting->data.size);
    for (size_t i = 0; i < meeting->awaited.count; i++)
        desk_find(meeting->awaited.items[i], "", &desks);
    for (size_t i = 0; i < desks.count; i++) {
        char *path = xasprintf("%s/share-%s-%s", desks.items[i], meeting->key, meetings->job->id);

        if (file_replace(path, share.data, share.size, &error) < 0)
            output_say(meetings->job->output, "%s", error.text);
        free(path);
    }
    strv_release(&desks);
    buffer_release(&share);
    free(line);
}

void meetings_receive(struct meetings *meetings, struct frame *frame)
{
    struct meeting *meeting = xmalloc(sizeof *meeting);
    json_t *own_worlds = json_object();
    const char *world;
    json_t *ranks;

    *meeting = (struct meeting){wire_text(frame_body(frame), "key"), .worlds = json_object()};
    buffer_append(&meeting->data, frame_data(frame), frame_data_size(frame));
    json_object_foreach (json_object_get(frame_body(frame), "members"), world, ranks) {
        const char *id = world + strcspn(world, "-") + (strchr(world, '-') != NULL);
        char *job = xstrndup(id, strspn(id, HEX));
        int size = worlds_size_of(meetings->job->worlds, world);

        if (size > 0)
            json_object_set_new(own_worlds, world, json_integer(size));
        else if (!strv_contains(&meeting->awaited, job))
            strv_add(&meeting->awaited, job);
        free(job);
    }
    leave_share(meetings, meeting, own_worlds);
    json_decref(own_worlds);
    queue_push(&meetings->open, meeting);
    on_poll(meetings->job->loop, &meetings->poll, EV_TIMER);
}

struct meetings *meetings_create(struct job *job)
{
    struct meetings *meetings = xmalloc(sizeof *meetings);

    *meetings = (struct meetings){job};
    ev_init(&meetings->poll, on_poll);
    meetings->poll.data = meetings;
    return meetings;
}

void meetings_destroy(struct meetings *meetings)
{
    if (!meetings)
        return;
    ev_timer_stop(meetings->job->loop, &meetings->poll);
    while (meetings->open.count > 0)
        destroy_meeting(queue_pop(&meetings->open));
    queue_release(&meetings->open);
    free(meetings);
}
