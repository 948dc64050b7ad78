/* The way to a pool's nodes. As for a launch, their daemons start the examiners, inside a job. */
#pragma once

#include "launcher/farm/venue.h"
#include "launcher/tree/roll.h"

struct passage;

/* Takes one core of each node that has one to spare now, or inside a job, a step. It gives the
 * venue its hold and a target for each node. A target that cannot be visited has a "dossier" that
 * says why. It blocks, but does not wait in the queue. */
struct passage *passage_open(struct venue *venue, struct request *request, struct error *error);

/* Asks for the examiners of these targets, for each by itself: a node that hangs delays no other.
 */
void passage_start(struct passage *passage, struct ev_loop *loop, const json_t *targets,
                   struct roll_owner owner);
void passage_destroy(struct passage *passage);
