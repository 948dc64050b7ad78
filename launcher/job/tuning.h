/* Keeps Open MPI from loading transport plugins whose hardware no node has. Some of them take
 * 0.1 to 1 s just to find that out. The choice is made once for the job, since ranks must agree.
 */
#pragma once

#include "alloc/request.h"
#include "launcher/job/linkage.h"

struct tuning {
    struct strv env;        /* for the caller to release; variables that the user set still stand */
    bool interfaces_chosen; /* whether a configuration file names the TCP interfaces */
};

/* `fabric` is what any node has: see rdma/fabric.h. */
struct tuning tuning_choose(const struct request *request, const struct linkage *linkage,
                            unsigned fabric);
