/* The signals that the launcher gets, and what each means for the job. */
#pragma once

#include "launcher/job/state.h"

/* Holds them back until signals_create(). Call it before forking, and before any thread starts. */
void signals_block(void);

struct signals *signals_create(struct job *job);
void signals_destroy(struct signals *signals);

/* `timeout` signals its child and then its own group, and that is one request, not two. */
#define SIGNALS_ECHO_SECONDS 0.05

/* Whether the caller has asked that this signal be ignored. */
bool signals_stays_ignored(int number);
