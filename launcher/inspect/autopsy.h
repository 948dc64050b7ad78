/* The stacks of ranks that have crashed, from their core files. It costs a healthy job nothing. */
#pragma once

#include "launcher/agent/node.h"

struct autopsy;

struct corpse {
    int rank; /* as in labels */
    pid_t leader;
    const char *directory;
};

/* Whether a rank that ends so may have left a core file, itself or behind a shell. */
bool autopsy_is_due(int wait_status);

/* Sends MESSAGE_CRASHED within seconds, if there is such a file. It may return NULL. */
struct autopsy *autopsy_start(const struct node *node, const struct corpse *corpse);
void autopsy_destroy(struct autopsy *autopsy);

bool autopsy_is_over(const struct autopsy *autopsy);
