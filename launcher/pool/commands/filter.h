/* The options that choose jobs. Their target is a JSON object, the protocol's FILTER. */
#pragma once

#include <jansson.h>

#include "launcher/options.h"

extern const struct option_row filter_option_rows[];

/* Those that only listings have. */
extern const struct option_row filter_listing_rows[];

/* Setters that add a list with commas to the "users" or the "groups" of any request. */
int filter_add_users(void *body, const char *value, struct error *error);
int filter_add_groups(void *body, const char *value, struct error *error);

/* Parses a command line whose other words are IDs, or lists such as 7,12_[1-3], for the filter.
 * A negative result is for options_status(). */
int filter_parse(const struct option_table *table, const struct option_group *groups, int argc,
                 char **argv, json_t *filter, struct error *error);
