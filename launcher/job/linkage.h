/* Which MPI library a job's program is linked to, as far as can be seen without running it. */
#pragma once

#include "alloc/request.h"
#include "base/buffer.h"

struct linkage {
    char *program; /* both NULL when none was found */
    char *library;
    bool is_mpich;    /* or another of its family */
    char *pmix;       /* the libpmix that comes with the library, or NULL */
    struct strv seen; /* the paths of the programs that were looked at */
};

/* Asks the dynamic loader. It looks through a wrapper at the programs that its arguments name, and
 * at those that the text of a script does. */
struct linkage *linkage_find(const struct request *request);
void linkage_destroy(struct linkage *linkage);

/* Appends what the loader says of a program, which does not run: its complaints, and a line that
 * begins with a tab for each library. */
void linkage_list(const char *program, const struct strv *env, struct buffer *listing);
