/* How a job ends: its exit status, and the steps from the first signal to the last agent. */
#pragma once

#include "launcher/job/state.h"

struct ending *ending_create(struct job *job);
void ending_destroy(struct ending *ending);

/* The ranks are starting: the time limit runs from here. */
void ending_start_clock(struct ending *ending);

/* Starts the time that --wait gives the other ranks. */
void ending_rank_left(struct ending *ending);

/* Ends the job, with this status unless it has one. These two do nothing when it is ending. */
void ending_stop(struct ending *ending, int status);
void ending_fail(struct ending *ending, int status, const char *format, ...) PRINTF_LIKE(3, 4);

/* Ends it with STATUS_TIME_LIMIT, once its stacks have been shown. So does ending_fail() with that
 * status. */
void ending_time_out(struct ending *ending, const char *why);

/* A rank has failed. Returns whether the job goes on without it. */
bool ending_rank_failed(struct ending *ending, int status, bool is_fatal, bool uses_mpi,
                        const char *message);

/* Passes on a signal that asks the job to end. With `insist`, a second one ends it at once. */
void ending_interrupt(struct ending *ending, int number, bool insist);

/* Passes on any other signal. */
void ending_forward(const struct ending *ending, int number);

/* The first agent has sent MESSAGE_DONE, or is gone. */
void ending_agents_done(struct ending *ending);

/* Takes the next step if it is due. After the last one the loop stops. */
void ending_review(struct ending *ending);

bool ending_has_begun(const struct ending *ending);
int ending_status(const struct ending *ending);
/* Whether that is a rank's own. */
bool ending_is_by_rank(const struct ending *ending);
bool ending_timed_out(const struct ending *ending);

/* Whether the agents were left behind, with processes that would not die. */
bool ending_gave_up(const struct ending *ending);

/* Part of the work stays undone, so an interrupted job is no success, however its ranks end. */
void ending_note_unfinished(struct ending *ending);
