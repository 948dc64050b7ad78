/* Host names and numbers in range notation: `n[01-04,9],gpu[1-2]-ib`. */
#pragma once

#include "base/buffer.h"
#include "base/strv.h"

enum {
    HOSTRANGE_MAX_NAMES = 1 << 20,
    HOSTRANGE_MAX_LENGTH = 512,
};

/* Appends the names of a list whose items are separated by commas or spaces. Brackets that hold
 * a colon belong to an IPv6 address, and stay. */
int hostrange_expand(const char *text, struct strv *names, struct error *error);

/* The reverse, in the same order. The caller frees the result. */
char *hostrange_compress(const struct strv *names);

/* Appends rising numbers as `0-2,5`. */
void hostrange_print_numbers(struct buffer *out, const int *numbers, size_t count);

/* Writes a count for each host as Slurm does: `4(x2),3`. The caller frees the result. */
char *hostrange_format_counts(const int *counts, size_t hosts);

/* The reverse. Returns whether the text, which may be NULL, has one count for each host. */
bool hostrange_parse_counts(const char *text, int *counts, size_t hosts);
