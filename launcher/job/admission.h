/* Holds a world back until every node has what it needs, so that it starts whole or not at all. */
#pragma once

#include "launcher/job/state.h"

struct admission;

/* The world's description must outlive it. `admitted` is called once MESSAGE_GO has been sent. */
struct admission *admission_create(struct job *job, const json_t *description,
                                   void (*admitted)(void *context), void *context);
void admission_destroy(struct admission *admission);

/* Takes MESSAGE_ADMITTED. */
void admission_receive(struct admission *admission, struct frame *frame);
