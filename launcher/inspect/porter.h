/* The way to the receptions of this user's launches on one machine. A command has a porter of its
 * own, and in a pool it has an agent on another node be one.
 *
 * It answers MESSAGE_VISIT {"start"} in kind, with {"launches": [{"job", "id"}]}: those where one
 * of the two starts so. Other frames go to and come from the launch of that index, and MESSAGE_LOST
 * says that it has ended.
 */
#pragma once

#include "base/channel.h"

struct porter;

/* Frames are lent. */
struct porter *porter_create(struct ev_loop *loop,
                             void (*take_reply)(void *context, struct frame *frame), void *context);
void porter_destroy(struct porter *porter);
void porter_receive(struct porter *porter, struct frame *frame);
