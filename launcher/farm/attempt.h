/* One run of a line on a seat: a process group, and its output. */
#pragma once

#include <ev.h>

#include "base/frame.h"
#include "launcher/farm/line.h"
#include "launcher/farm/recipe.h"
#include "launcher/process.h"

struct attempt;

struct attempt_setting {
    struct ev_loop *loop; /* with a reaper */
    const struct recipe *recipe;
    const struct process_place *place;
    /* It is lent a FARM_ENDED, also when nothing could be started, and may destroy the attempt.
     * What was left of the process group has been killed. */
    void (*ended)(void *context, struct frame *report);
    void *context;
};

/* Takes the line. Several may begin together, but each must be awaited before the loop goes on. */
struct attempt *attempt_begin(const struct attempt_setting *setting, struct farm_line *line);
void attempt_await(struct attempt *attempt);
void attempt_destroy(struct attempt *attempt);

/* Signals the process group. */
void attempt_signal(const struct attempt *attempt, int number);

/* The same, with SIGKILL after the grace. The line then counts as stopped, whatever its status. */
void attempt_stop(struct attempt *attempt, int number);

int attempt_number(const struct attempt *attempt);

/* After the end: whether output is left, and a new FARM_PIECE with the next of it. */
bool attempt_has_output(const struct attempt *attempt);
struct frame *attempt_fetch(struct attempt *attempt);
