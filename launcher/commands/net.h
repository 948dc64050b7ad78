/* The subcommands of `muster net`. Each gets its own name as argv[0], and returns an exit status.
 */
#pragma once

#include <jansson.h>

#include "launcher/options.h"

/* `entries` are those of the node's ledger. */
int net_adapters(int argc, char **argv, const json_t *entries);
int net_limits(int argc, char **argv, const json_t *entries);

/* Every subcommand's options begin with this. */
struct net_options {
    bool json;
};

int net_set_json(void *options, const char *value, struct error *error);

/* options_parse(), for a command line of options alone. */
int net_parse(const struct option_table *table, int argc, char **argv, void *options,
              struct error *error);

void net_print_json(const json_t *listing);

/* Explains the error on stderr, and returns the exit status. */
int net_fail(const struct error *error);
