/* The job's standing on its node among the user's other launches: what each world claims in the
 * ledger, and the masks that follow from what all of them claim. */
#pragma once

#include "launcher/agent/plan.h"

struct tenancy;

/* The node must have its request and its meter, and outlive the tenancy. */
struct tenancy *tenancy_create(const struct node *node);
void tenancy_destroy(struct tenancy *tenancy);

/* Gives the plan its allotment and its ranks' masks, and claims those. The plan must stay until it
 * is released or the tenancy is destroyed. */
int tenancy_admit(struct tenancy *tenancy, struct plan *plan, struct error *error);
void tenancy_release(struct tenancy *tenancy, struct plan *plan);
