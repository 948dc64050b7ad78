/* All of the job's worlds on this node, from MESSAGE_START on: those that wait to be admitted
 * everywhere, and the crews of the others. */
#pragma once

#include "launcher/agent/crew.h"

struct company;

/* The node must have its request and its meter. All that the setting points to must outlive the
 * company. */
struct company *company_create(struct crew_setting setting);
void company_destroy(struct company *company);

/* Takes MESSAGE_START, _WITHDRAW, _ADMIT, _GO, _INPUT, _RESIZE and _ASK. */
void company_receive(struct company *company, struct frame *frame);

/* NULL until that world has started here. */
struct crew *company_find(const struct company *company, const char *world);

/* In the order of their starts. NULL past the last, and with a NULL company. */
const struct crew *company_crew(const struct company *company, size_t index);

/* The calls of crew.h, for every crew. With a NULL company they find nothing to do. */
void company_signal(struct company *company, int number, bool final);
bool company_is_quiet(const struct company *company);
void company_cut_streams(const struct company *company);
bool company_is_examining(const struct company *company);
