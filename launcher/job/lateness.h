/* Tells the user who holds up a world's start, and at which stage. */
#pragma once

#include "launcher/job/state.h"

/* `addresses` are the world's nodes. They and the name must outlive it. */
struct lateness *lateness_create(struct job *job, const char *world, const json_t *addresses);
void lateness_destroy(struct lateness *lateness);

void lateness_started(struct lateness *lateness, int address);

/* Some rank has begun to wait for the others. */
void lateness_contact(struct lateness *lateness);

/* Takes MESSAGE_LATE. */
void lateness_receive(struct lateness *lateness, struct frame *frame);
void lateness_stop(struct lateness *lateness);
/* Watches the start again, from now. */
void lateness_restart(struct lateness *lateness);
