/* Where a job's owner calls on it: a socket in the private folder of its first agent. So it works
 * while the launcher is stopped. Visitors are numbered from 1. */
#pragma once

#include "launcher/agent/node.h"

/* The socket's name is this, the job's id, a hyphen, and what users know it by. */
#define RECEPTION_PREFIX "reception-"

struct reception;

struct reception_owner {
    void (*receive)(void *context, int visitor, struct frame *frame); /* the frame is lent */
    void (*gone)(void *context, int visitor);
    void *context;
};

/* The daemons of one foreign launcher are known as their ids, this mark, and its pid. */
#define RECEPTION_FELLOW_MARK '~'

/* Returns NULL where there can be no socket: the job runs without. */
struct reception *reception_open(const struct node *node, const char *known_as,
                                 struct reception_owner owner);
void reception_destroy(struct reception *reception);

/* Does nothing for a visitor that has gone, or with a NULL reception. */
void reception_send(const struct reception *reception, int visitor, struct frame *frame);

/* Connects to the socket at a path without waiting. Fails with errno, which is ECONNREFUSED where
 * the agent has been killed. */
int reception_call(const char *path);
