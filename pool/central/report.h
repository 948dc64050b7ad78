/* A walk through the central records that pass a FILTER. */
#pragma once

#include "pool/central/central.h"
#include "pool/filter.h"

struct report;

/* Borrows the filter. Fails without a database. */
struct report *report_create(struct central *central, const struct filter *filter,
                             struct error *error);
void report_destroy(struct report *report);

/* `done` gets the next few rows, as those of filter_read() with a "cluster". It may destroy the
 * report. */
void report_read(struct report *report, clerk_done_fn *done, void *context);
bool report_is_done(const struct report *report);
