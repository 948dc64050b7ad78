/* An abstract Unix socket that only this user's processes get through. Descriptors are the
 * caller's. */
#pragma once

#include "base/error.h"

/* errno is EADDRINUSE where another process holds the name. */
int listener_open(const char *name, struct error *error);

/* The next connection, or -1 with errno. It does not block. */
int listener_accept(int listener);
