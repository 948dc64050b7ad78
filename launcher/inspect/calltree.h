/* The "stacks" of answer.h as one tree of calls. Where it forks, the most ranks come first, so the
 * odd ones are at the bottom. */
#pragma once

#include <jansson.h>

#include "base/strv.h"

/* Appends tame lines. The first and last of a run of frames name its ranks. */
void calltree_draw(json_t *stacks, struct strv *lines);

/* A new array of {"ranks", "count", "frames": [{"function", "file", "line", "object"}]}, with one
 * for each distinct stack. */
json_t *calltree_list(json_t *stacks);
