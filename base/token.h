/* Names and secrets made of hexadecimal digits. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* So many random hexadecimal digits, from the kernel. The caller frees the result. */
char *token_create(size_t digits);

/* A 64-bit digest that is the same on every machine. It is no defence against an attacker. */
uint64_t token_digest(const char *text);
