/* Sets the frequency of a job's CPUs through cpufreq, and puts it back.
 *
 * A policy, which is a group of CPUs with one clock, is set by one job at a time: the first. So
 * what a job restores is never another job's setting.
 */
#pragma once

#include <hwloc.h>

#include "launcher/usage/speed.h"

/* Set where a cluster's warden has applied the request already: to what it could not do, or "". */
#define FREQUENCY_VARIABLE "MUSTER_FREQUENCY_SET"

struct frequency;

/* `folder` is the job's scratch folder, where the old settings are noted before any change. */
struct frequency *frequency_create(const struct speed_request *request, const char *folder);

/* Restores, and leaves the policies to other jobs. */
void frequency_destroy(struct frequency *frequency);

/* Says which CPUs are the job's now. It sets each policy that lies wholly within them, and gives up
 * any other. It does what it can, and fails with one line on the rest, which is no reason to stop
 * the job. */
int frequency_apply(struct frequency *frequency, hwloc_const_bitmap_t cpus, struct error *error);

/* Undoes what a folder's job has set, even in another process. Call it before the folder is
 * removed. It is one failed open when there is nothing. */
void frequency_restore(const char *folder);

/* A CPU's frequency at this moment in kHz, or -1. */
int64_t frequency_read(int cpu);
