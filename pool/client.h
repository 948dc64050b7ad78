/* A command's connection, direct or relayed by a node, and the requests that await its replies. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/channel.h"

struct client;

/* A request that has not had its last reply. It stays valid when its client has gone. */
struct call;

struct client_owner {
    void (*request)(void *context, struct call *call); /* hands over the call */
    /* `left` is false where only the way to it is lost, so that it may come back. */
    void (*gone)(void *context, struct client *client, bool left);
    void *context;
};

/* A client lives until client_close(), which a direct one calls itself when its socket closes. */
struct client *client_create(struct ev_loop *loop, int fd, uid_t uid, struct client_owner owner);

/* Holds a direct client to a budget, as channel_limit() does, and closes it when it has had no open
 * request for some minutes. */
void client_limit(struct client *client, size_t *budget);
uid_t client_uid(const struct client *client);

/* The channel is the node's, and must last until client_close(). */
struct client *client_create_relayed(struct channel *channel, int64_t number, uid_t uid,
                                     struct client_owner owner);
/* Takes in the data of a POOL_RELAYED. */
void client_feed(struct client *client, const char *bytes, size_t size);
void client_close(struct client *client, bool left);

/* These belong to the call. */
struct client *call_client(const struct call *call);
struct frame *call_frame(const struct call *call);
json_t *call_body(const struct call *call);
uid_t call_uid(const struct call *call);

bool call_is_abandoned(const struct call *call);

/* Whether the client has yet to take what was sent. One that falls far behind is sent no more. */
bool call_is_backed_up(const struct call *call);

/* Takes the reference to the body. */
void call_send(struct call *call, int type, json_t *body);

/* These end the call. A NULL body is an empty one. */
void call_reply(struct call *call, json_t *body);
void call_refuse(struct call *call, const struct error *error);
void call_destroy(struct call *call);
