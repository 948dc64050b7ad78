/* How a farm's lines have fared, in numbers and in words. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "launcher/farm/line.h"

struct score;

struct score *score_create(void);
void score_destroy(struct score *score);

/* A line that an earlier run has finished. */
void score_skip(struct score *score);

/* A line that has ended for good. `why` says how it failed, if the status is not 0. */
void score_add(struct score *score, const struct farm_line *line, int status, const char *why);

/* The lines that have been skipped or added. */
int score_count(const struct score *score);

/* That of the failed line with the lowest number, or 0. */
int score_status(const struct score *score);

/* How far the list is known. */
struct score_outlook {
    int lines;
    bool is_final;
    int running;
    double seconds; /* since the first job could start */
};

/* These append: the progress without a newline, and the failures and totals as messages. */
void score_print_progress(const struct score *score, struct score_outlook outlook,
                          struct buffer *text);
void score_print_summary(struct score *score, struct score_outlook outlook, struct buffer *text);

/* Whether all the lines have run, and have succeeded. */
bool score_is_flawless(const struct score *score, struct score_outlook outlook);
