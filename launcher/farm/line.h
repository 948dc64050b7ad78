/* One job of a farm's list. */
#pragma once

#include <stddef.h>

struct farm_line {
    int number;   /* from 1, with blank lines and comments */
    int failures; /* so far in this run */
    char text[];
};

/* The caller frees the result. */
struct farm_line *farm_line_create(int number, const char *text, size_t length);
