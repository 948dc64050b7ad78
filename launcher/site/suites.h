/* A cluster's jobs on one node, as its daemon sees them. Each has a suite: a guard and its cgroup
 * (warden/orders.h), in which all of its runners start. A suite that is left clean may serve the
 * same user's next job on the same resources, which saves starting a runner.
 *
 * Where the daemon of a user's pool calls its staff, a cluster's calls these too.
 */
#pragma once

#include "launcher/node/staff.h"
#include "launcher/site/charter.h"

struct suites;

/* A script has ended only when its job's processes are gone, and its epilog has run. `outcome` is
 * lent, and `drain` is NULL unless the node must take no more jobs. */
typedef void suites_ended_fn(void *context, const char *id, int attempt, json_t *outcome,
                             const char *drain);

/* `warden` is the socket to that. All arguments must outlive the result. */
struct suites *suites_create(struct ev_loop *loop, const struct charter *charter, int warden,
                             const json_t *inventory, struct staff *staff, suites_ended_fn *ended,
                             void *context);
void suites_destroy(struct suites *suites);

/* In place of staff_assign(), which follows when the suite is ready. */
void suites_assign(struct suites *suites, struct frame *order, struct frame *script);

/* Takes in all that the staff reports as ended. */
void suites_note_end(struct suites *suites, struct frame *order, json_t *outcome, bool is_clean);

/* Each goes with the staff's function of that name, and takes NULL for a user's pool. */
void suites_kill(struct suites *suites, const json_t *kill);
bool suites_serve(const struct suites *suites, const char *id);
bool suites_run(const struct suites *suites, const char *id, int attempt);
void suites_list(const struct suites *suites, json_t *running);
void suites_forget_asks(struct suites *suites);
