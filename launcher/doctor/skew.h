/* How far a host's clock is ahead of this one. A reading is known only to lie between the question
 * and the answer, so that is a range, which each round trip narrows. A zeroed struct is ready. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

struct skew {
    int samples;
    double least;
    double most;
};

void skew_add(struct skew *skew, double asked, double reading, double answered);

/* Whether a further round trip is of no use. */
bool skew_is_settled(const struct skew *skew);

/* Adds a finding only for a difference that no round trip explains. */
void skew_judge(const struct skew *skew, json_t *dossier);
