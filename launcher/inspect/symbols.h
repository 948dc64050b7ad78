/* Names for the addresses of many processes, with each file's debug information read once. Include
 * it only under HAVE_LIBDW. Like unwind.h, it is for a process that ends soon. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/queue.h"
#include "launcher/inspect/libdw.h"

/* An address in the first process that was seen with that file. The module may be NULL. */
struct spot {
    Dwfl_Module *module;
    Dwarf_Addr address;
};

/* A zeroed struct is ready. */
struct symbols {
    struct queue modules;
    json_t *frames; /* by spot */
};

/* Sets `is_needed` if the Dwfl must stay from now on. */
struct spot symbols_locate(struct symbols *symbols, Dwfl *dwfl, Dwarf_Addr address,
                           bool *is_needed);

/* Makes a path of answer.h from a stack, innermost first. It begins at main() where there is one,
 * and ends at the MPI call. The caller frees the result. */
char *symbols_describe(struct symbols *symbols, const struct spot *stack, size_t depth);
