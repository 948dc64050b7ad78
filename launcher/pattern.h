/* File name patterns for output: %j job, %t rank, %N node's name, %n node's number, %% itself.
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
};

int pattern_check(const char *pattern, struct error *error);

/* Whether nodes get different files. Those are written on the node, and others by the launcher. */
bool pattern_is_per_node(const char *pattern);

/* The pattern has passed the check. The caller frees the result. */
char *pattern_expand(const char *pattern, struct pattern_values values);

/* Creates or empties the file, and returns a descriptor that appends to it. */
int pattern_open(const char *path, struct error *error);
