/* What the parts of the launcher share: each has a pointer to this, and reaches the others by it.
 */
#pragma once

#include <ev.h>

#include "alloc/request.h"
#include "base/channel.h"

struct job {
    struct ev_loop *loop;
    struct request *request;
    char *id;
    struct channel *agent; /* the first agent, which leads to all others; NULL once it is gone */

    json_t *findings; /* for job_survey(), or NULL */
    json_t *warnings; /* the set of those shown */

    struct account *account;
    struct desk *desk;
    struct ending *ending;
    struct first *first;
    struct input *input;
    struct lease *lease; /* NULL outside a pool */
    struct linkage *linkage;
    struct meetings *meetings;
    struct names *names;
    struct nodes *nodes;
    struct output *output;
    struct signals *signals;
    struct spawns *spawns;
    struct stage *stage;
    struct terminal *terminal; /* NULL without --pty */
    struct tuning *tuning;
    struct vigil *vigil;
    struct worlds *worlds;
};

/* Sends a frame into the tree. Takes the reference to the body. */
void job_send(const struct job *job, int type, int to, json_t *body, const void *data, size_t size);

/* Replies to a MESSAGE_CALL. Takes the reference to the answer. */
void job_answer(const struct job *job, struct frame *call, json_t *answer);
void job_refuse(const struct job *job, struct frame *call, const char *why);

/* What users know the job by: a pool's number for it, or else `id`. */
const char *job_public_id(const struct job *job);
