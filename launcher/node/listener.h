/* Sockets that listen. Descriptors are the caller's. */
#pragma once

#include "base/error.h"

/* On an abstract Unix name. errno is EADDRINUSE where another process holds the name. */
int listener_open(const char *name, struct error *error);

/* The next connection of this user's, or -1 with errno. It does not block. */
int listener_accept(int listener);

/* On TCP, at every address of both families, or of IPv4 where the kernel has no other. A port of 0
 * is set to a free one. A caller is seen only once it has spoken, so a silent one delays nobody. */
int listener_open_port(int *port, struct error *error);
