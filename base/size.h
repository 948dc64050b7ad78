/* Amounts of memory as users type and read them. Units are powers of 1024. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define SIZE_KIB ((int64_t)1 << 10)
#define SIZE_MIB ((int64_t)1 << 20)
#define SIZE_GIB ((int64_t)1 << 30)

/* A decimal number, with an optional unit K, M, G or T in any case, which B or iB may follow.
 * A bare number counts in `default_unit` bytes: SIZE_MIB for srun's --mem. */
int size_parse(const char *text, int64_t default_unit, int64_t *bytes, struct error *error);

/* "512 B", "1.5 GiB" or "200 MiB". The caller frees the result. */
char *size_format(int64_t bytes);
