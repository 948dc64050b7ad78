/* What the commands of a pool have in common. */
#pragma once

#include "base/strv.h"
#include "launcher/options.h"
#include "launcher/pool/link.h"

/* Parses options that may stand before or after other words, which it appends to `words`. With
 * NULL there, it takes no such word. A negative result is for options_status(). */
int client_parse(const struct option_table *table, const struct option_group *groups, int argc,
                 char **argv, struct strv *words, struct error *error);

/* One request over a link of its own. It takes the body, and returns a new reference. */
json_t *client_ask(int type, json_t *body, struct error *error);

/* The same for a request that is safe to repeat, which it does when the link breaks: for so many
 * seconds, or until the pool has been stopped. */
json_t *client_insist(int type, json_t *body, const void *data, size_t size, double patience,
                      struct error *error);

/* Makes a request for a listing, whose body it takes, and lends each row as it comes. */
int client_list(int type, json_t *body, void (*take)(void *context, json_t *row), void *context,
                struct error *error);

/* Makes a request whose reply says nothing, and returns an exit status. */
int client_order(int type, json_t *body);

/* Explains the error on stderr, and returns the exit status for it. */
int client_fail(const struct error *error);
