/* The command line that starts an agent through a remote shell. */
#pragma once

#include <jansson.h>

#include "base/strv.h"

/* With "stage" in the setup, the remote side writes this where it has no agent, and then expects
 * the bytes of remote_payload() on its stdin. */
#define REMOTE_REQUEST_MARK "@muster-send-agent"

/* Appends the words, from a MESSAGE_SETUP's body and a target. The setup's "command" has words to
 * use in place of `agent`. With "no_shell" none is quoted, and without "rsh" it runs here. */
void remote_command(const json_t *setup, const json_t *target, struct strv *argv);

/* Appends the files that make up this program: itself, and the libraries that it has loaded but
 * for the C library's own. */
void remote_payload(struct strv *paths);

/* The "rsh" of a setup, from the user's words or none: a new reference. */
json_t *remote_shell(const struct strv *rsh);
