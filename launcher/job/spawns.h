/* MPI_Comm_spawn: finds room for a new world, calling further hosts where that takes them. */
#pragma once

#include "launcher/job/state.h"

struct spawns *spawns_create(struct job *job);
void spawns_destroy(struct spawns *spawns);

/* Takes a MESSAGE_CALL that asks for a spawn. They are served one at a time. */
void spawns_receive(struct spawns *spawns, struct frame *call);

bool spawns_are_pending(const struct spawns *spawns);
