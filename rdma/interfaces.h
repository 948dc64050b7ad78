/* A node's IP interfaces. */
#pragma once

#include <jansson.h>

/* The addresses by which other hosts might reach this one, as a new array of {"name", "address"}.
 * Loopback, link-local addresses and interfaces that are down are left out. */
json_t *interfaces_list(void);
