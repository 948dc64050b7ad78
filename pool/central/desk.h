/* What the process of clerk.h does. It answers each frame {"sql", "parameter"} with {"value"}, or
 * with {"error", "unreachable": whether it lacks a connection}. */
#pragma once

#include "pool/schedule/config.h"

/* Blocks until the descriptor closes. */
void desk_serve(int fd, const struct config_database *settings, const char *password);
