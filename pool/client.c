#include "pool/client.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/memory.h"
#include "base/wire.h"
#include "launcher/pool/protocol.h"

#define IDLE_SECONDS 120.0

enum {
    MOST_UNREAD_BYTES = 16 << 20,
    FRAME_UPKEEP_BYTES = 512, /* the memory that even an empty reply takes */
    MOST_OPEN_CALLS = 1 << 17,
};

struct client {
    struct client_owner owner;
    struct channel *channel; /* NULL once it has gone */
    int fd;                  /* -1 for a relayed one */
    int64_t number;
    uid_t uid;
    size_t references; /* its calls, and one until it is closed */
    size_t unread;     /* bytes sent since the channel was last found empty */
    bool cut_off;
    struct ev_loop *loop; /* these are a direct one's */
    ev_timer idle;
    size_t calls_made;
};

struct call {
    struct client *client;
    struct frame *frame;
};

static void unref(struct client *client)
{
    if (--client->references == 0)
        free(client);
}

static void relay(struct client *client, const char *bytes, size_t size)
{
    struct frame *frame = frame_create(
        POOL_RELAYED, 0, 0, json_pack("{sI}", "client", (json_int_t)client->number), bytes, size);

    channel_send(client->channel, frame);
    frame_unref(frame);
}

/* The close then comes from the loop, and not from inside whatever was replying. */
static void cut_off(struct client *client)
{
    client->cut_off = true;
    if (client->fd >= 0)
        shutdown(client->fd, SHUT_RDWR);
    else
        relay(client, NULL, 0);
}

static void on_frame(void *context, struct frame *frame)
{
    struct client *client = context;

    if (!client->cut_off && client->references > MOST_OPEN_CALLS)
        cut_off(client);
    if (client->cut_off)
        return;
    struct call *call = xmalloc(sizeof *call);
    *call = (struct call){client, frame_ref(frame)};
    client->references++;
    client->calls_made++;
    client->owner.request(client->owner.context, call);
}

static void on_closed(void *context, const char *why)
{
    client_close(context, strcmp(why, CHANNEL_CLOSED) == 0);
}

static void on_idle(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct client *client = watcher->data;
    bool is_idle = client->references == 1 && client->calls_made == 0;

    client->calls_made = 0;
    if (is_idle)
        client_close(client, true);
}

void client_limit(struct client *client, size_t *budget)
{
    channel_limit(client->channel, budget);
    ev_timer_again(client->loop, &client->idle);
}

uid_t client_uid(const struct client *client)
{
    return client->uid;
}

struct client *client_create_relayed(struct channel *channel, int64_t number, uid_t uid,
                                     struct client_owner owner)
{
    struct client *client = xmalloc(sizeof *client);

    *client = (struct client){owner, channel, -1, number, uid, .references = 1};
    return client;
}

struct client *client_create(struct ev_loop *loop, int fd, uid_t uid, struct client_owner owner)
{
    struct client *client = client_create_relayed(NULL, 0, uid, owner);

    client->fd = fd;
    client->loop = loop;
    ev_timer_init(&client->idle, on_idle, 0, IDLE_SECONDS);
    client->idle.data = client;
    client->channel =
        channel_create(loop, fd, fd, (struct channel_owner){on_frame, on_closed, client});
    return client;
}

void client_feed(struct client *client, const char *bytes, size_t size)
{
    struct frame_reader reader = {0};
    struct frame *frame = NULL;
    struct error ignored;

    while (size > 0 && !frame) {
        size_t wanted;
        char *space = frame_reader_space(&reader, &wanted);
        size_t piece = MIN(wanted, size);

        memcpy(space, bytes, piece);
        if (frame_reader_advance(&reader, piece, &frame, &ignored) < 0)
            break;
        bytes += piece;
        size -= piece;
    }
    if (frame)
        on_frame(client, frame);
    else
        cut_off(client);
    frame_unref(frame);
    frame_reader_release(&reader);
}

void client_close(struct client *client, bool left)
{
    if (client->fd >= 0) {
        ev_timer_stop(client->loop, &client->idle);
        channel_destroy(client->channel);
    }
    client->channel = NULL;
    client->owner.gone(client->owner.context, client, left);
    unref(client);
}

struct client *call_client(const struct call *call)
{
    return call->client;
}

struct frame *call_frame(const struct call *call)
{
    return call->frame;
}

json_t *call_body(const struct call *call)
{
    return frame_body(call->frame);
}

uid_t call_uid(const struct call *call)
{
    return call->client->uid;
}

bool call_is_abandoned(const struct call *call)
{
    return !call->client->channel || call->client->cut_off;
}

bool call_is_backed_up(const struct call *call)
{
    return !call_is_abandoned(call) && !channel_is_flushed(call->client->channel);
}

void call_send(struct call *call, int type, json_t *body)
{
    struct client *client = call->client;

    if (!call_is_backed_up(call))
        client->unread = 0;
    else if (client->unread > MOST_UNREAD_BYTES)
        cut_off(client);
    if (call_is_abandoned(call)) {
        json_decref(body);
        return;
    }
    struct frame *frame = frame_create(type, 0, frame_from(call->frame), body, NULL, 0);
    client->unread += frame_size(frame) + FRAME_UPKEEP_BYTES;
    if (client->fd >= 0)
        channel_send(client->channel, frame);
    else
        relay(client, frame_bytes(frame), frame_size(frame));
    frame_unref(frame);
}

void call_reply(struct call *call, json_t *body)
{
    call_send(call, POOL_REPLY, body ? body : json_object());
    call_destroy(call);
}

void call_refuse(struct call *call, const struct error *error)
{
    call_reply(call, json_pack("{so}", "error", wire_from_text(error->text)));
}

void call_destroy(struct call *call)
{
    if (!call)
        return;
    unref(call->client);
    frame_unref(call->frame);
    free(call);
}
