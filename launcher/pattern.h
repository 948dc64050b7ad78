/* File name patterns for output: %j job, %s step, %J both, %t rank, %N node's name,
 * %n node's number, %% itself.
 * A batch job's may also have %A its array, %a its index there, %x its name and %u the user.
 * Digits behind the % pad a number with zeros.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct pattern_values {
    const char *job;
    const char *host;
    int node;
    int task;
    const char *name; /* of a batch job, whose `job` is "12", or "12_3" in an array */
};

int pattern_check(const char *pattern, struct error *error);
int pattern_check_batch(const char *pattern, struct error *error);

/* Whether nodes get different files. Those are written on the node, and others by the launcher. */
bool pattern_is_per_node(const char *pattern);

/* The pattern has passed the check. The caller frees the result. */
char *pattern_expand(const char *pattern, struct pattern_values values);

/* Creates or empties the file, and returns a descriptor that appends to it. */
int pattern_open(const char *path, struct error *error);

/* The same, but it keeps what the file holds. */
int pattern_reopen(const char *path, struct error *error);
