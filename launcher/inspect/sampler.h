/* One look at the stacks of this node's ranks. The agent holds them still and reads their
 * registers, and an errand does the rest. */
#pragma once

#include "launcher/inspect/halts.h"
#include "launcher/inspect/subjects.h"

struct sampler;

/* It adds to the answer within `patience` seconds, and then calls `done`, which may destroy it.
 * The answer and the halts must outlive it. */
struct sampler_setting {
    struct ev_loop *loop;
    struct halts *halts;
    bool all_threads;
    double patience;
    json_t *answer;
    void (*done)(void *context);
    void *context;
};

struct sampler *sampler_start(const struct sampler_setting *setting, const struct subject *subjects,
                              size_t count);
void sampler_destroy(struct sampler *sampler);
