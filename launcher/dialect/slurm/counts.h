/* The tasks, nodes and GPUs of an order, and those that follow from the others. */
#pragma once

#include "launcher/dialect/slurm/order.h"

/* A count on the line, or 0. Of a range it is the least. */
int counts_get(const struct order *order, const char *name);

int counts_gpus_per_node(const struct order *order);

/* Works out what is counted for each GPU, or for the whole job, once all options are known. */
int counts_settle(struct order *order, struct error *error);
