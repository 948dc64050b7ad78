/* One call of mpirun or mpiexec, and the steps that make a line of it. Private to this folder. */
#pragma once

#include "alloc/convention.h"
#include "base/buffer.h"
#include "launcher/dialect/line.h"
#include "launcher/dialect/phrasebook.h"

/* Options that depend on each other are noted, as NAME=VALUE, until all have been read. */
struct program {
    struct strv notes;
    struct strv env;
    struct strv words;
    int ranks; /* 0 where none were given */
};

struct call {
    struct line *line;
    enum convention manner; /* Open MPI's or Hydra's; Muster's until that is known */
    struct strv notes;
    struct program *programs; /* while options are read, they are for the last */
    size_t program_count;
    int cores;            /* for each rank; 0 where none were given */
    int ranks_per_node;   /* likewise */
    bool counts_by_place; /* whether each socket, or the like, gets so many ranks */
    bool maps_by_node;
    bool ranks_by_node;
    bool is_sequential; /* whether ranks follow the host list */
    bool goes_round_places;
};

/* The options that both launchers have, and those that only one has. Their target is a call. */
extern const struct phrase common_phrases[], openmpi_phrases[], hydra_phrases[];

/* Notes what the manner's variables say, where no option has spoken. */
void phrases_read_variables(struct call *call);

/* These say, in this order, where on a node the ranks go, on which nodes, and where their output
 * does. */
int mapping_translate(struct call *call, struct error *error);
int berths_translate(struct call *call, struct error *error);
int streams_translate(struct call *call, struct error *error);

/* The ranks of all programs; 0 where the hosts decide. */
long long berths_count_ranks(const struct call *call);
