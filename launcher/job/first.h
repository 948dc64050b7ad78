/* The way from the nodes that have answered to the start of the request's own ranks. */
#pragma once

#include "launcher/job/state.h"

/* Deals the ranks out, calls the hosts of cards, stages files, and starts the world. A request
 * that turns out not to fit ends the job. */
struct first *first_start(struct job *job);
void first_destroy(struct first *first);
