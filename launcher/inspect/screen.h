/* The whole terminal, through ncurses, which is loaded on first use. There is one at most. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum screen_style {
    SCREEN_PLAIN,
    SCREEN_BOLD,
    SCREEN_REVERSE
};

/* Other keys are their characters. */
enum screen_key {
    SCREEN_NO_KEY = -1,
    SCREEN_UP = -2,
    SCREEN_DOWN = -3,
    SCREEN_PAGE_UP = -4,
    SCREEN_PAGE_DOWN = -5,
    SCREEN_HOME = -6,
    SCREEN_END = -7
};

int screen_open(struct error *error);
void screen_close(void);

/* Begins a picture, at the terminal's present size. */
void screen_clear(int *rows, int *columns);
/* Takes tame text, and cuts it at the edge. */
void screen_put(int row, enum screen_style style, const char *text);
void screen_show(void);

/* It does not wait. */
int screen_read_key(void);
