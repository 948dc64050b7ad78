/* The job's stdout and stderr, and Muster's own messages, at the launcher. */
#pragma once

#include "launcher/job/state.h"

/* Opens the files that the launcher writes. */
struct output *output_create(struct job *job, struct error *error);
void output_destroy(struct output *output);

/* The number of ranks, which sets the width of labels. */
void output_set_size(struct output *output, int size);

/* Takes MESSAGE_OUTPUT and MESSAGE_OUTPUT_PART. */
void output_receive(struct output *output, struct frame *frame);

/* Writes the lines that --fold holds back, so that they come before the news of a failure. */
void output_unfold(struct output *output);

/* Writes "muster: ...", behind what the ranks have written so far. */
void output_say(struct output *output, const char *format, ...) PRINTF_LIKE(2, 3);

/* No more will come, so what has been held back is written. */
void output_finish(struct output *output);

bool output_is_flushed(const struct output *output);

/* Stops waiting for any destination that has taken nothing since this was last called, and
 * returns whether there was one. */
bool output_drop_stalled(struct output *output);
