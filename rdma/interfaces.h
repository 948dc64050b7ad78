/* A node's IP interfaces. */
#pragma once

#include <jansson.h>
#include <netinet/in.h>
#include <stdbool.h>

/* The addresses by which other hosts might reach this one, as a new array of {"name", "address"}.
 * Loopback, link-local addresses and interfaces that are down are left out. */
json_t *interfaces_list(void);

/* False for NULL, for what is not IP, and for a link-local IPv6 address. */
bool interfaces_format_address(const struct sockaddr *address, char text[INET6_ADDRSTRLEN]);
