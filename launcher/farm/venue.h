/* The nodes that a farm works on, and the way to reach them. Plain data that owns its members. */
#pragma once

#include "alloc/request.h"
#include "launcher/pool/hold.h"

struct venue {
    json_t *targets;   /* as in launcher/protocol.h, with "slots", "capacity" and "here" */
    json_t *reach;     /* the setup for a dial or a roll */
    struct hold *hold; /* NULL outside a pool */
};

/* Takes cores of a pool, for at most `most` jobs at once unless that is 0. Without one it takes the
 * request's hosts, the surrounding allocation or this machine. It may block. Close the venue even
 * after a failure. */
int venue_open(struct venue *venue, struct request *request, int most, struct error *error);

/* Asks the pool for the request's partition, and for those of its nodes that the request allows,
 * whatever their state: a new {"partition", "nodes"}, in the rows of launcher/pool/protocol.h. */
json_t *venue_survey_pool(const struct request *request, struct error *error);

/* Takes the reference to a pool's OUTCOME. */
void venue_close(struct venue *venue, json_t *outcome);
