/* Holds a world back until every node has what it needs, so that it starts whole or not at all.
 *
 * When a node is busy, all others give back what they took, and only that one is asked again until
 * it has room. So a job never waits while it holds anything, and two cannot wait for each other. */
#pragma once

#include "launcher/job/lateness.h"

struct admission;

/* The world's description and lateness must outlive it. `admitted` follows MESSAGE_GO. */
struct admission *admission_create(struct job *job, const json_t *description,
                                   struct lateness *lateness, void (*admitted)(void *context),
                                   void *context);
void admission_destroy(struct admission *admission);

/* Takes MESSAGE_ADMITTED and MESSAGE_BUSY. */
void admission_receive(struct admission *admission, struct frame *frame);
