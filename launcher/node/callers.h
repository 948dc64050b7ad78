/* A node daemon's connections: one may be musterd's, and the others are commands that it relays. */
#pragma once

#include <ev.h>
#include <stdbool.h>

#include "base/frame.h"

struct callers;

/* Frames are lent. */
struct callers_owner {
    /* Whether a connection that begins with this POOL_ATTACH becomes musterd's. */
    bool (*admits)(void *context, struct frame *attach);
    /* All that musterd sends but POOL_RELAYED, from that POOL_ATTACH on. */
    void (*receive)(void *context, struct frame *frame);
    void *context;
};

/* Borrows the listener, which is -1 on a cluster. */
struct callers *callers_create(struct ev_loop *loop, int listener, struct callers_owner owner);
void callers_destroy(struct callers *callers);

/* Takes a connection that this process has made. */
void callers_adopt(struct callers *callers, int fd);
bool callers_exist(const struct callers *callers);

/* Sends to musterd, if it is there. Takes the reference to the body. */
void callers_tell(struct callers *callers, int type, int to, json_t *body);

bool callers_have_musterd(const struct callers *callers);
bool callers_are_flushed(const struct callers *callers);

/* Whether musterd has sent anything since this was last asked. */
bool callers_have_heard(struct callers *callers);

/* Closes musterd's connection, and with it those of the commands. */
void callers_drop_musterd(struct callers *callers);
