/* The variables that a rank finds. */
#pragma once

#include "launcher/agent/plan.h"
#include "pmix-server/service.h"

/* Set, to that launcher's pid, for a program that is another launcher's daemon. It is told nothing
 * of ranks or MPI. */
#define ENVIRONMENT_DAEMON_VARIABLE "MUSTER_DAEMON"

/* What all of a program's ranks on this node share. It has none of the names below. */
void environment_of_program(const struct node *node, const struct plan *plan,
                            const struct service *service, size_t program, const char *directory,
                            struct strv *env);

/* Adds what is a rank's own to a copy of that. */
void environment_of_rank(const struct plan *plan, int local_rank, struct strv *env);

/* Copies what a site's launcher has decided for this node, from the environment that it gave. */
void environment_take_from_site(const struct strv *own, struct strv *env);
