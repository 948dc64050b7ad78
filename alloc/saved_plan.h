/* The file that `muster plan --json` writes and `muster run --plan` reads:
 *
 *   {"format": 1, "options": ["mem-bind=local"], "cpus_per_task": 2,
 *    "ranks": [{"rank", "node", "cpus", "mems", "devices": [], "adapters": []}]}
 *
 * Only "ranks", and in it "rank" and "node", must be there. */
#pragma once

#include "alloc/allotment.h"
#include "base/buffer.h"

enum {
    SAVED_PLAN_FORMAT = 1
};

/* Gives the request its hosts and ranks. The plan's options give way to the request's own. */
int saved_plan_read(struct request *request, const char *path, struct error *error);

/* Appends the document up to the first rank. The caller writes the ranks and then `]}`. */
void saved_plan_begin(const struct request *request, struct buffer *out);

/* The members of a rank's entry from "cpus" on, with its closing brace. The caller frees them. */
char *saved_plan_seat(const struct allotment *allotment, int local_rank);
