/* A view of gauge.h as tame lines of text, for `muster top`. */
#pragma once

#include <jansson.h>

#include "base/strv.h"

enum board_order {
    BOARD_BY_NUMBER,
    BOARD_LEAST_CPU,
    BOARD_MOST_CPU,
    BOARD_MOST_MEMORY,
    BOARD_ORDERS
};

/* The tables begin with their headings. */
struct board {
    struct strv summary; /* the job in one line, and then what looks wrong */
    struct strv nodes;
    struct strv ranks;
};

/* Lists of ranks are cut short to suit that width. */
struct board board_draw(const char *job, const json_t *view, enum board_order order, size_t width);
void board_release(struct board *board);
