/* srun's --multi-prog file: lines of `RANKS PROGRAM [ARGS]`, where RANKS is such as `0,3-5` or `*`,
 * and the words may hold %t for the rank and %o for its place among those of its line. */
#pragma once

#include "base/strv.h"

/* Gets the next run of ranks that have the same words. */
typedef void multi_prog_fn(void *context, const struct strv *words, int ranks);

/* With a `size` of 0, the file's highest rank is the last. The `extra` words follow each line's. */
int multi_prog_read(const char *path, int size, char *const *extra, multi_prog_fn *take,
                    void *context, struct error *error);
