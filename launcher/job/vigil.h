/* What the launcher finds out by itself: that the job has fallen silent, where its ranks are when
 * it is ended for time, and where one has crashed. */
#pragma once

#include "launcher/job/state.h"

struct vigil *vigil_create(struct job *job);
void vigil_destroy(struct vigil *vigil);

/* The ranks are starting: any --watchdog runs from here. */
void vigil_start_watchdog(struct vigil *vigil);

/* Prints the merged stacks, and calls `shown` within seconds, whether or not the agents answer. */
void vigil_show_stacks(struct vigil *vigil, void (*shown)(void *context), void *context);

/* Takes MESSAGE_FINDINGS and MESSAGE_CRASHED. */
void vigil_receive(struct vigil *vigil, struct frame *frame);
