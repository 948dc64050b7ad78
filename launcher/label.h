/* Puts each rank's number in front of its lines, for one destination. */
#pragma once

#include "base/buffer.h"
#include "base/frame.h"

/* A zeroed struct stands at the start of a line. */
struct label_state {
    long open_line; /* whose line is unfinished */
};

/* The digits that srun gives a label in a job of this size. */
int label_width(int size);

/* Appends the data of an output frame. A label never stands in the middle of a line, so another
 * writer's unfinished line is ended first, and so is a stream's last. */
void label_append(struct label_state *state, int width, struct frame *output, struct buffer *out);
