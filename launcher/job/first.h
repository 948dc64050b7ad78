/* Lays the request's own ranks out on the nodes that have answered, and starts them. */
#pragma once

#include "launcher/job/state.h"

/* A request that turns out not to fit ends the job. */
void first_world_start(struct job *job);
