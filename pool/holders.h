/* The commands that hold jobs and steps: telling them, hearing from them, and doing without. */
#pragma once

#include "pool/client.h"
#include "pool/job.h"

struct holders *holders_create(struct pool *pool);
/* After the jobs. */
void holders_destroy(struct holders *holders);

/* For job_create() and job_destroy(). */
void holders_add(struct job *job);
void holders_remove(struct job *job);

/* For course.h: the job has been granted, its state has been stored, and it is to end. */
void holders_start(struct job *job);
void holders_announce(struct job *job);
void holders_revoke(struct job *job);

/* Passes on a signal, by its name. Fails where the holder is away. */
int holders_signal(struct job *job, json_t *signal);

/* The job has been loaded, and its holder has a while to come back. */
void holders_await(struct job *job);

/* Takes in what holders have left in POOL_OUTCOMES_FOLDER. */
void holders_collect(struct holders *holders);

/* See `gone` in client.h. */
void holders_lose(struct holders *holders, const struct client *client, bool left);

/* These take the call, unless they fail: a POOL_HOLD with the job's token, POOL_RESUME and
 * POOL_RELEASE. */
void holders_repeat(struct job *job, struct call *call);
int holders_resume(struct pool *pool, struct call *call, struct error *error);
int holders_release(struct pool *pool, struct call *call, struct error *error);
