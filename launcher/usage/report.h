/* The launcher's account of what a job has used. It is pure: records in, text out.
 *
 * An agent sends one record for its node, in which any member may be null for unknown:
 *
 *   {"node", "tracker", "shared", "memory_limit_bytes", "energy_joules", USAGE,
 *    "ranks": [{"world", "rank", "cpus", "status", "killed_for_memory", USAGE}]}
 *
 *   USAGE is "elapsed_seconds", "user_seconds", "system_seconds", "peak_memory_bytes" and
 *   "frequency_khz".
 *
 * The document is {"job", "status", "start_time", "end_time", "elapsed_seconds", "user_seconds",
 * "system_seconds", "peak_memory_bytes", "energy_joules", "shared", "nodes", "ranks"}. There a
 * node's "ranks" is a count, and each rank has its "node". A total is null if any part is.
 */
#pragma once

#include <jansson.h>

struct report;

struct report_outcome {
    const char *job;
    int status;
    double start_time; /* seconds since 1970 */
    double end_time;
};

struct report *report_create(void);
void report_destroy(struct report *report);

/* Copies a node's record; a second one for the same node is ignored. Give NULL, at the end, for a
 * node that may not have sent any. Nodes are listed by `index`, from 0. */
void report_add_node(struct report *report, int index, const char *name, const json_t *record);

/* The JSON document, with a line for each node and rank. The caller frees it. */
char *report_document(struct report *report, const struct report_outcome *outcome);

/* At most ten lines for people, whatever the job's size. The caller frees them. */
char *report_summary(struct report *report, const struct report_outcome *outcome);
