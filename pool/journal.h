/* The round that musterd makes before its loop sleeps: start what can start, store all that has
 * changed in one transaction, and only then tell anyone.
 *
 * If the disk refuses, new jobs are refused and none starts. Other changes stay in memory, and are
 * tried again every second.
 */
#pragma once

#include "pool/client.h"
#include "pool/job.h"

struct journal *journal_create(struct pool *pool);
void journal_destroy(struct journal *journal);

/* The job has changed. */
void journal_note(struct job *job);

/* Something else has, that may let a job start. */
void journal_reschedule(struct journal *journal);

/* Ends the call once all changes so far are stored. Takes the reference to the body. */
void journal_reply(struct journal *journal, struct call *call, json_t *body);

/* Makes the round now, for a request that reads the database. */
void journal_settle(struct journal *journal);

/* Whether a job with this token has come, and is not stored yet. */
bool journal_has_token(const struct journal *journal, const char *token);

/* Why nothing can be stored, or NULL. */
const char *journal_trouble(const struct journal *journal);

/* How many jobs and tasks have ended so since musterd started. */
int64_t journal_count_ended(const struct journal *journal, enum job_state state);
