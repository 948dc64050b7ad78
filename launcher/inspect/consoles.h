/* Debuggers that visitors run on this node's ranks, with their terminals at the end of the tree.
 *
 * MESSAGE_KEYS is {"visitor", "node"} with input as data, and with any of:
 *   "ranks", "argv"     starts the debugger on that one rank; with "term", in a terminal
 *   "rows", "columns"   the terminal's size
 *   "end"               of the input
 *   "more"              the last output has been shown, so more may come
 *   "ping"              asks for an empty MESSAGE_SCREEN
 *   "gone"              the visitor has left
 * MESSAGE_SCREEN is {"visitor"} with output as data. The last has a "status" or an "error".
 */
#pragma once

#include "launcher/inspect/halts.h"
#include "launcher/inspect/subjects.h"

struct consoles;

/* Both must outlive it. */
struct consoles *consoles_create(const struct node *node, struct halts *halts);
void consoles_destroy(struct consoles *consoles);

void consoles_receive(struct consoles *consoles, const struct company *company, struct frame *keys);

/* When a debugger last ran: now if one does, and 0 for never. */
ev_tstamp consoles_last_open(const struct consoles *consoles);
