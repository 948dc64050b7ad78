/* The job's standing on its node among the user's other launches: what each world claims in the
 * ledger, and the masks that follow from what all of them claim. */
#pragma once

#include "launcher/agent/plan.h"

struct tenancy;

/* The node must have its request and its meter, and outlive the tenancy. */
struct tenancy *tenancy_create(const struct node *node);
void tenancy_destroy(struct tenancy *tenancy);

/* Gives the plan its allotment, its hookup and its ranks' masks, and claims them all or none. The
 * plan must stay until it is released or the tenancy is destroyed. */
enum windows_outcome tenancy_admit(struct tenancy *tenancy, struct plan *plan, struct error *why);

/* Shows the windows' states in the ledger. */
void tenancy_update(struct tenancy *tenancy);

/* The windows of ranks that have run stay taken while the tenancy lasts, since what those ranks
 * have started may too. Any others are given back, and the plan loses its hookup. */
void tenancy_release(struct tenancy *tenancy, struct plan *plan, bool has_run);
