/* Which MPI library a job's program is linked to, as far as can be seen without running it. */
#pragma once

#include "alloc/request.h"

struct linkage {
    char *program; /* both NULL when none was found */
    char *library;
    bool is_mpich; /* or another of its family */
    char *pmix;    /* the libpmix that comes with the library, or NULL */
};

/* Asks the dynamic loader. It looks through a wrapper at the programs that its arguments name, and
 * at those that the text of a script does. */
struct linkage *linkage_find(const struct request *request);
void linkage_destroy(struct linkage *linkage);
