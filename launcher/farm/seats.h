/* A node's cores, divided among the jobs that run at once and claimed in its ledger. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "alloc/request.h"
#include "launcher/process.h"

struct seats;

/* Surveys this node for jobs of the request's one part, under the limits in a FARM_SETUP. */
struct seats *seats_create(const struct request *request, const json_t *setup, struct error *error);
void seats_destroy(struct seats *seats);

/* The body of a FARM_HELLO: a new reference. */
json_t *seats_offer(const struct seats *seats);

/* Chooses and claims so many, once. Past the node's cores they share. */
int seats_take(struct seats *seats, int count, struct error *error);

/* The place belongs to the seats. */
const struct process_place *seats_place(const struct seats *seats, int seat);
