/* Forwards the launcher's stdin to ranks that cannot inherit it. */
#pragma once

#include "launcher/job/state.h"

/* `nodes` has the addresses of those that have a reader. Takes the reference to it. */
struct input *input_create(struct job *job, json_t *nodes);

/* In a file, seeks back over what no rank has read. */
void input_destroy(struct input *input);

/* Takes MESSAGE_TAKEN. */
void input_receive(struct input *input, struct frame *frame);
