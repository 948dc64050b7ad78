/* The findings of all hosts, with equal ones as one. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"

/* What --json prints, from an array of dossiers: a new reference. */
json_t *verdict_create(const json_t *dossiers);

void verdict_print(const json_t *verdict, struct buffer *out);
