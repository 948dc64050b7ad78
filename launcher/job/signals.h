/* The signals that the launcher gets, and what each means for the job. */
#pragma once

#include "launcher/job/state.h"

/* Holds them back until signals_create(). Call it before forking, and before any thread starts. */
void signals_block(void);

struct signals *signals_create(struct job *job);
void signals_destroy(struct signals *signals);
