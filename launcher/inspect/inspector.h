/* An agent's part in questions about its job: it passes each down, answers for its own ranks, and
 * merges. Each level waits a little less than the one above, so a silent node costs only its own
 * subtree's answers. See answer.h. */
#pragma once

#include "launcher/agent/company.h"

struct inspector;

/* The node, and the place where its company is or will be, must outlive it. The first agent's also
 * opens a reception.h. */
struct inspector *inspector_create(const struct node *node, struct company *const *company,
                                   const json_t *setup);
void inspector_destroy(struct inspector *inspector);

/* Takes MESSAGE_QUESTION, _FINDINGS, _KEYS and _SCREEN from the tree. */
void inspector_receive(struct inspector *inspector, struct frame *frame);

/* While the job is stopped or continued from outside, its silence is not its own. */
void inspector_note_stop(struct inspector *inspector, bool is_stopped);
