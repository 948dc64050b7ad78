/* A subreaper below a node daemon that runs one job or door at a time, so that all its descendants
 * are that one's. Its stdin is its link to the daemon.
 *
 * First comes POOL_NODE {"node", "relay", "program", "folder", "spare", "binds", "devices"}, on a
 * cluster without the folders. Then
 * come musterd's own POOL_STORE, POOL_RUN, POOL_DOOR, POOL_KILL and POOL_LEAVE. It answers a door,
 * and ends each piece of work with POOL_ENDED {"outcome", "spent": a process has refused to die}.
 */
#pragma once

#define RUNNER_NAME "muster-runner"

/* Returns an exit status when the link has closed, and nothing is left of its work. */
int runner_run(void);
