/* A runner's copy of a batch script, which serves job after job of an array. */
#pragma once

#include "base/frame.h"
#include "launcher/node/task.h"

struct script;

/* Keeps a reference to the POOL_STORE. The workplace must outlive it. */
struct script *script_create(const struct workplace *place, struct frame *store);
void script_destroy(struct script *script);

/* Starts the task of a POOL_RUN with this body, or fails it. */
void script_start(struct script *script, const json_t *order, struct task *task);

/* Call it when the task is over, before it is concluded. */
void script_settle(const struct script *script);
