/* The caller's terminal under --pty: keys go to the rank as they are typed, and so does the size.
 */
#pragma once

#include "launcher/job/state.h"

/* Does nothing where stdin is no terminal. */
struct terminal *terminal_create(struct job *job);
/* Restores the terminal's modes. */
void terminal_destroy(struct terminal *terminal);
