/* Why a job cannot run, in words. */
#pragma once

#include "pool/schedule/search.h"

/* Fails, with the numbers, if the search's nodes could not hold it even when up and idle. */
int reason_check(const struct search *search, struct error *error);

/* What the search lacks in its view, and who has it: "2 cores on n1, held by job 7". It is NULL if
 * nothing is lacking. The caller frees it. `is_absent` says that it lacks nodes that are not
 * usable. */
char *reason_lacking(const struct search *search, bool *is_absent);

/* What it asks for in all: "4 cores". The caller frees it. */
char *reason_size(const struct need *need);
