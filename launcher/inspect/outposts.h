/* Links to porter.h on the nodes where a pool runs this user's scripts: a launch inside a batch job
 * has its first agent on the job's first node. */
#pragma once

#include "base/channel.h"

struct outposts;

/* Frames are lent. A job is given by its ID. */
struct outposts_owner {
    bool (*wants)(void *context, const char *job);
    void (*receive)(void *context, const char *job, struct frame *frame);
    /* It has not been reached, or the link is lost. The job is NULL if the pool itself is not. */
    void (*failed)(void *context, const char *job, const char *why);
    void *context;
};

/* Runs the loop for some seconds at most, until each running job that is wanted has answered
 * MESSAGE_VISIT or failed. */
struct outposts *outposts_open(struct ev_loop *loop, struct outposts_owner owner);
void outposts_destroy(struct outposts *outposts);

void outposts_send(const struct outposts *outposts, const char *job, struct frame *frame);
