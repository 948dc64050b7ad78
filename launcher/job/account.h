/* Collects what the nodes have used, for --report and --summary. */
#pragma once

#include "launcher/job/state.h"

/* Creates the report's file, so that a wrong path shows before the job runs. */
struct account *account_create(struct job *job, struct error *error);
void account_destroy(struct account *account);

/* Takes MESSAGE_USAGE. */
void account_receive(struct account *account, struct frame *frame);

/* Writes both, once. A report that cannot be written fails the job. */
void account_close(struct account *account);

/* The totals, as the OUTCOME of launcher/pool/protocol.h: a new reference. It accepts NULL. */
json_t *account_outcome(const struct account *account, int status);
