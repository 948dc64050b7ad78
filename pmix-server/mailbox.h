/* Carries work from another thread to the event loop, in order. */
#pragma once

#include <ev.h>

struct mailbox;

/* `deliver` runs on the loop and takes each item. */
struct mailbox *mailbox_create(struct ev_loop *loop, void (*deliver)(void *item));

/* What is still waiting goes to `discard`. */
void mailbox_destroy(struct mailbox *mailbox, void (*discard)(void *item));

/* The one call that is safe on any thread. */
void mailbox_post(struct mailbox *mailbox, void *item);

/* Delivers what is waiting now, and not on the loop's next turn. */
void mailbox_drain(struct mailbox *mailbox);
