/* Shortens the start of MPI libraries, by keeping them from preparing for hardware that no node
 * has. The choice is made once for the job, since ranks must agree on their transports.
 */
#pragma once

#include "alloc/request.h"
#include "launcher/job/linkage.h"

struct tuning;

/* Reads what the user and the site have set. The request must outlive it. */
struct tuning *tuning_create(const struct request *request, const struct linkage *linkage);
void tuning_destroy(struct tuning *tuning);

/* Appends variables, which give way to any that the user has set. `fabric` is what any node has:
 * see rdma/fabric.h. */
void tuning_choose(const struct tuning *tuning, unsigned fabric, struct strv *env);

/* Whether one of Open MPI's files names its TCP interfaces. */
bool tuning_has_chosen_interfaces(const struct tuning *tuning);
