/* The name service: publish, lookup and unpublish, among all of a user's jobs on this machine. */
#pragma once

#include "launcher/job/state.h"

struct names *names_create(struct job *job);
void names_destroy(struct names *names);

/* Takes a MESSAGE_CALL with one of those operations. */
void names_receive(struct names *names, struct frame *call);
