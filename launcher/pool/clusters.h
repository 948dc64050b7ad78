/* The clusters that a command is for: those of -M, or else of SITE_CLUSTER_VARIABLE. The choice is
 * kept in that variable, and pool_link_open() follows it once it is down to one name. */
#pragma once

#include <jansson.h>

#include "base/strv.h"
#include "launcher/options.h"

/* Takes the value of -M: names with commas between them, or `all`. Where this host knows no
 * cluster, `all` is the user's own pool. */
int clusters_choose(const char *list, struct error *error);

/* The same as a row's function, which ignores its target; and the row. */
int clusters_set(void *target, const char *value, struct error *error);
extern const struct option_row clusters_option_rows[];

/* Appends the names in such a list, each once. For `all` it appends none, and returns true. */
bool clusters_split(const char *list, struct strv *names);

/* Whether such a list, which may be NULL, names clusters, and not that of the job around this. */
bool clusters_leave_home(const char *list);

/* Whether the choice is more than one name, or `all` on a host that knows a cluster. */
bool clusters_are_several(void);

/* Narrows the choice to one. */
void clusters_enter(const char *name);

/* Of several, narrows it to the one where a job would start first, and reports those that are
 * skipped. It takes the body of a POOL_ESTIMATE. */
int clusters_pick(json_t *body, struct error *error);

/* What clusters_each() calls, with the choice narrowed to a cluster, of which it lends the name and
 * the POOL_STATUS. Both are NULL where the choice was not of several. */
typedef int clusters_visit_fn(void *context, const char *name, const json_t *status,
                              struct error *error);

/* Visits the chosen clusters in turn. Of several, it reports and skips those that fail or do not
 * answer, and then fails at the end. */
int clusters_each(clusters_visit_fn *visit, void *context, struct error *error);

/* The two halves of that, for several. The first returns what canvass_ask() does. Those that have
 * not answered go to `stand_in` too, unless it is NULL, with no status. */
json_t *clusters_call(struct error *error);
int clusters_tour(const json_t *answers, clusters_visit_fn *visit, clusters_visit_fn *stand_in,
                  void *context, struct error *error);
