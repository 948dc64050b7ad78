/* The energy that this node's processors and memory use, from the kernel's powercap counters. */
#pragma once

#include <ev.h>
#include <stdbool.h>

/* A folder of energy_publish(), which is then read in place of the kernel's counters. */
#define ENERGY_VARIABLE "MUSTER_ENERGY"

struct energy;

/* Starts to count. Where there are counters, a timer reads them before they can wrap twice. */
struct energy *energy_create(struct ev_loop *loop);
void energy_destroy(struct energy *energy);

/* Joules so far, for the whole node. Negative for unknown: when there is no counter, when any one
 * cannot be read, or when none has moved. */
double energy_joules(struct energy *energy);

bool energy_is_counted(const struct energy *energy);

/* Writes the count into a folder, for users who may not read the kernel's. */
void energy_publish(struct energy *energy, const char *folder);
