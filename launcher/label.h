/* Puts each rank's number in front of its lines, for one destination. */
#pragma once

#include "base/buffer.h"
#include "base/frame.h"

/* A format has %t for the rank, padded to the job's width or as in %4t, and may have %s for
 * "stdout" or "stderr". */
#define LABEL_USUAL "%t: "

/* A zeroed struct stands at the start of a line. */
struct label_state {
    long open_line; /* whose line is unfinished */
};

int label_check(const char *format, struct error *error);

/* The digits that srun gives a label in a job of this size. */
int label_width(int size);

/* Appends the data of an output frame. A label never stands in the middle of a line, so another
 * writer's unfinished line is ended first, and so is a stream's last. */
void label_append(struct label_state *state, const char *format, int width, struct frame *output,
                  struct buffer *out);
