/* What a user may submit: to which account, partition and reservation, and how much. */
#pragma once

#include "pool/job.h"

/* Gives the terms of a new job or step their "user", and the "account" that it is charged to. */
int entitlement_complete(const struct job *job, json_t *terms, struct error *error);

/* For a job that has those, and its partition. */
int entitlement_check(const struct job *job, const json_t *terms, struct error *error);
