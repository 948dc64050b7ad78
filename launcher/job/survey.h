/* Asks the nodes for their hardware, in place of starting ranks. Only one of each kind tells it. */
#pragma once

#include "launcher/job/state.h"

/* It ends the job once it has filled in the job's findings. */
void survey_start(struct job *job);

/* Takes MESSAGE_DESCRIPTION, and hears of MESSAGE_LOST. */
void survey_receive(struct job *job, struct frame *frame);
