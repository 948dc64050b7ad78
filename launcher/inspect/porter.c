#include "launcher/inspect/porter.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/inspect/reception.h"
#include "launcher/protocol.h"

struct line {
    struct porter *porter;
    int index;
    struct channel *channel;
};

struct porter {
    struct ev_loop *loop;
    void (*reply)(void *context, struct frame *frame);
    void *context;
    struct queue lines;
};

/* Takes the frame. */
static void reply(const struct porter *porter, struct frame *frame)
{
    porter->reply(porter->context, frame);
    frame_unref(frame);
}

static void on_frame(void *context, struct frame *frame)
{
    const struct line *line = context;

    reply(line->porter,
          frame_create(frame_type(frame), line->index, TO_NEIGHBOUR, json_incref(frame_body(frame)),
                       frame_data(frame), frame_data_size(frame)));
}

static void on_closed(void *context, const char *why)
{
    const struct line *line = context;

    reply(line->porter, frame_create(MESSAGE_LOST, line->index, TO_NEIGHBOUR, NULL, NULL, 0));
}

/* Other launches are not even woken. */
static json_t *call_all(struct porter *porter, const char *start)
{
    json_t *launches = json_array();
    struct strv paths = {0};

    scratch_find(RECEPTION_PREFIX "*-*", &paths);
    for (size_t i = 0; i < paths.count; i++) {
        const char *job = basename(paths.items[i]) + strlen(RECEPTION_PREFIX);
        size_t length = strcspn(job, "-");
        bool is_wanted = strncmp(job, start, strlen(start)) == 0 ||
                         strncmp(job + length + 1, start, strlen(start)) == 0;
        int fd = is_wanted ? reception_call(paths.items[i]) : -1;

        if (fd < 0)
            continue;
        struct line *line = xmalloc(sizeof *line);
        *line = (struct line){porter, (int)porter->lines.count,
                              channel_create(porter->loop, fd, fd,
                                             (struct channel_owner){on_frame, on_closed, line})};
        queue_push(&porter->lines, line);
        json_array_append_new(launches,
                              json_pack("{so so}", "job", json_stringn_nocheck(job, length), "id",
                                        json_string_nocheck(job + length + 1)));
    }
    strv_release(&paths);
    return launches;
}

void porter_receive(struct porter *porter, struct frame *frame)
{
    const struct line *line = queue_at(&porter->lines, (size_t)frame_to(frame));

    if (frame_type(frame) == MESSAGE_VISIT && porter->lines.count == 0)
        reply(porter,
              frame_create(MESSAGE_VISIT, NO_NODE, TO_NEIGHBOUR,
                           json_pack("{so}", "launches",
                                     call_all(porter, wire_name(frame_body(frame), "start"))),
                           NULL, 0));
    else if (line)
        channel_send(line->channel, frame);
}

struct porter *porter_create(struct ev_loop *loop,
                             void (*take_reply)(void *context, struct frame *frame), void *context)
{
    struct porter *porter = xmalloc(sizeof *porter);

    *porter = (struct porter){loop, take_reply, context};
    return porter;
}

void porter_destroy(struct porter *porter)
{
    if (!porter)
        return;
    for (struct line *line; (line = queue_pop(&porter->lines));) {
        channel_destroy(line->channel);
        free(line);
    }
    queue_release(&porter->lines);
    free(porter);
}
