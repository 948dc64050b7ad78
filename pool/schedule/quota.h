/* The limits of a job's user and account. */
#pragma once

#include "pool/schedule/search.h"

/* Fails, with the numbers, if the job would pass one even with no other job running. */
int quota_check_alone(const struct search *search, struct error *error);

/* Fails if it would pass one now, with any fit. */
int quota_check(const struct search *search, struct error *error);

/* Replaces a fit that would pass one with another on fewer or smaller nodes, or fails. */
int quota_trim(const struct search *search, struct fit *fit, struct error *error);
