/* A set of an array's indexes, which stays small for regular ones of any size. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum {
    TASKS_MOST = 1000000
};

struct tasks;

struct tasks *tasks_create(void);

/* Reads `0-99:2,200%4`. `at_once`, which may be NULL, gets the number after the %, or 0. */
struct tasks *tasks_parse(const char *text, int *at_once, struct error *error);
void tasks_destroy(struct tasks *tasks);

/* What tasks_parse() reads, or "" for an empty set. The caller frees the result. */
char *tasks_format(const struct tasks *tasks);

/* NULL counts as empty for these two. */
size_t tasks_count(const struct tasks *tasks);
bool tasks_contain(const struct tasks *tasks, int index);

/* The lowest, which must exist. The second removes it. */
int tasks_first(const struct tasks *tasks);
int tasks_take_first(struct tasks *tasks);

/* Moves the indexes that are wanted into a new set, for the caller. */
struct tasks *tasks_take(struct tasks *tasks, bool (*wants)(void *context, int index),
                         void *context);
