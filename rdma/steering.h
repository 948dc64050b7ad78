/* Tells UCX, libfabric and Open MPI of the transport and adapters that the user has named. */
#pragma once

#include "rdma/windows.h"

/* Changes one rank's whole environment, after all else has been put in it. `fabric` is the
 * node's fabric_survey().
 *
 * Words that name nothing, such as sn_all or instances, change nothing. Named adapters replace
 * whatever the environment says about devices. A named transport leaves alone a list of transports
 * that is there already, and shared memory stays on. */
void steering_export(const struct windows *windows, int local_rank, unsigned fabric,
                     struct strv *env);
