/* What POOL_DOOR starts: a command of Muster's that announces a port, and waits to be called. */
#pragma once

#include "launcher/node/task.h"

struct door;

/* Called once for each door, with the reference to {"ask", "line" or "error"}. */
typedef void door_answer_fn(void *context, json_t *answer);

/* The body of the POOL_DOOR must outlive it. */
struct door *door_create(const json_t *order, door_answer_fn *answer, void *context);

/* Starts the task, or fails it. */
void door_start(struct door *door, const struct workplace *place, struct task *task);

/* Takes the task's OUTCOME, to explain with if the command has announced nothing. */
void door_destroy(struct door *door, const json_t *outcome);
