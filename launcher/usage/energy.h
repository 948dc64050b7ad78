/* The energy that this node's processors and memory use, from the kernel's powercap counters. */
#pragma once

#include <ev.h>

struct energy;

/* Starts to count. Where there are counters, a timer reads them before they can wrap twice. */
struct energy *energy_create(struct ev_loop *loop);
void energy_destroy(struct energy *energy);

/* Joules so far, for the whole node. Negative for unknown: when there is no counter, when any one
 * cannot be read, or when none has moved. */
double energy_joules(struct energy *energy);
