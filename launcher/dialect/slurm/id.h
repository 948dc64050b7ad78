/* Slurm gives every task of an array a job number of its own. Here that is the array's number,
 * followed by the task's index in ten digits. The caller frees both results. */
#pragma once

#include "config.h"

/* Tools choose their options by the version. */
#define SLURM_VERSION_LINE "slurm 22.05.0-muster-" PACKAGE_VERSION

/* "12_3" gives "120000000003". What follows a dot is dropped. */
char *slurm_id_from_pool(const char *id);

/* The reverse, which keeps what follows a dot. Any other text stays as it is. */
char *slurm_id_to_pool(const char *id);
