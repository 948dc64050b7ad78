/* What a cluster's node has besides cores and memory, and how a job is held to its part of that. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "launcher/site/warden/orders.h"

struct estate;

/* Takes the result of inventory_take(). */
struct estate *estate_create(const json_t *inventory);
void estate_destroy(struct estate *estate);

/* Fills in all but the user, from the job's entry of its grant. Equal ones have equal bytes. */
int estate_confine(const struct estate *estate, const json_t *entry,
                   struct confinement *confinement, struct error *error);

/* The node's devices, with the ids that their runtimes give them where the others are hidden: a new
 * reference, in the form of devices_to_json(). */
json_t *estate_show_devices(const struct estate *estate, const json_t *entry);

/* The numbers of so many windows that nobody has, or with -1 of all those: a new array, or NULL. */
json_t *estate_take_windows(struct estate *estate, int64_t count, struct error *error);
void estate_return_windows(struct estate *estate, const json_t *numbers);
