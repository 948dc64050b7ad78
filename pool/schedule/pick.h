/* Which of a node's free cores and devices a job gets. */
#pragma once

#include "pool/schedule/need.h"

/* Fills in the stock of a share that has its node and ranks. The view must have room for them. */
void pick_stock(const struct need *need, const struct view *view, struct share *share);
