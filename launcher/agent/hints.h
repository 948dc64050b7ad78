/* What MPI libraries are told through their own variables. The user's values always stand. */
#pragma once

#include "launcher/agent/plan.h"

void hints_export(const struct node *node, const struct plan *plan, struct strv *env);
