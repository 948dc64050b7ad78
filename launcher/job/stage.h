/* Sends the programs and the named files down the tree, for --stage. */
#pragma once

#include "launcher/job/state.h"

/* Checks that the files can be sent. */
struct stage *stage_create(struct job *job, struct error *error);
void stage_destroy(struct stage *stage);

/* Sends them to the nodes that are up and lack them. `done` may be called before this returns. */
void stage_start(struct stage *stage, void (*done)(void *context), void *context);

/* Takes MESSAGE_STAGED, and hears of MESSAGE_LOST. */
void stage_receive(struct stage *stage, struct frame *frame);
