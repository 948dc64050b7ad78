/* Calling a cluster's controller, as a command or as a node's daemon. */
#pragma once

#include "launcher/site/charter.h"

/* Returns a socket on which the controller has proved who it is and has admitted the caller, with
 * a seal attached if it is TCP. `node` is "" for a command. It blocks, for at most `seconds` beyond
 * the look-up of the name. */
int approach_controller(const struct charter *charter, const char *node, double seconds,
                        struct error *error);

/* Makes a TCP socket quick, and has it notice within a minute that its other end has vanished. */
void approach_tune(int fd);
