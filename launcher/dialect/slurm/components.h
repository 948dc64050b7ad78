/* The parts of an srun line between colons, which become the programs of one job. */
#pragma once

#include "launcher/dialect/line.h"

struct components;

/* The line must outlive them. */
struct components *components_create(struct line *line);
void components_destroy(struct components *components);

/* Takes from the line the options that are each component's own, along with its words, which must
 * outlive the components. One without words runs the next one's program. Fails where an option for
 * the whole job has changed since the last call. */
int components_add(struct components *components, char *const *words, size_t count,
                   struct error *error);

/* Puts them on the line. `allocated` lists the hosts of the surrounding job, or is NULL. */
int components_join(const struct components *components, const char *allocated,
                    struct error *error);

/* The same for a single one whose first word names a --multi-prog file. */
int components_join_from_file(const struct components *components, struct error *error);
