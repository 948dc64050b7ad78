/* Fair share: puts the queue in the order of what its users and accounts have used. */
#pragma once

#include "pool/schedule/state.h"

/* Returns whether the order has changed. A long queue is ranked less often than it is asked. */
bool ranking_update(struct scheduler *scheduler, double now);

/* For a line that is about to wait. */
void ranking_admit(const struct scheduler *scheduler, struct line *line);
