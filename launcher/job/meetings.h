/* Completes collectives that span jobs. Each launcher leaves its job's share on the desks of the
 * others, and waits for theirs.
 */
#pragma once

#include "launcher/job/state.h"

struct meetings *meetings_create(struct job *job);
void meetings_destroy(struct meetings *meetings);

/* Takes MESSAGE_GATHER. */
void meetings_receive(struct meetings *meetings, struct frame *frame);
