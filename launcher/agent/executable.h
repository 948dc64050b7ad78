/* One part of a plan, as this node runs it. Plain data that owns its path and variables. */
#pragma once

#include "launcher/agent/node.h"

struct executable {
    char *path;
    const char *directory;
    struct strv env;
};

/* Sets the path and the directory, and returns 0 or the status with which the job fails. On a card
 * it renames the part's program. */
int executable_find(struct executable *program, const struct node *node, struct part *part,
                    struct error *error);
void executable_release(struct executable *program);

/* Sets the error for a program that errno says cannot run, and returns the job's status. */
int executable_refuse(const char *name, bool exists, struct error *error);
