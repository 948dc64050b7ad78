/* What a pool's parts say to each other, in the frames of base/frame.h.
 *
 *   muster's commands --- musterd --- a node daemon on each node --- runners, and agents
 *
 * In a user's own pool, every link is a Unix socket of the owner's, or a remote shell that leads to
 * one; a cluster's are in launcher/site/protocol.h. Text is in the form of base/wire.h, times are
 * seconds since 1970, and sizes are bytes.
 *
 * The state folder holds POOL_ADDRESS_FILE while the pool exists, even when musterd has been
 * killed:
 *   {"pool": its random id, "host", "socket": an abstract name, "pid", "program": muster's path,
 *    "rsh": [words]}
 * A node daemon listens on the abstract name `muster-node-POOL-NODE`. Its first frame on a
 * connection decides what that is: POOL_ATTACH from musterd, or else a command's, which it relays.
 *
 * ID       a job is "12", an array's task "12_3", and a step "12.0" or "12_3.0"
 * DEMAND   see alloc/demand.h
 * GRANT    [{"node", "ranks", "cores", "cpus": "0-3,8", "memory", "devices": [names], "relay"}],
 *          where "memory" is 0 for no limit, and "relay" is the node daemon's socket
 * OUTCOME  {"exit_status": 128+N for a signal, "reason": absent, "timeout", "memory", "cancelled"
 *          or what kept it from starting, "start_time", "end_time", "user_seconds",
 *          "system_seconds", "peak_memory_bytes", "frequency_khz", "energy_joules"}, where null
 *          is unknown
 * STATE    "pending", "running", "completed", "failed", "cancelled", "timeout", "out_of_memory"
 *          or "node_failed"
 * SCRIPT   {"argv": the script's arguments, "env", "directory", "umask", "stack_limit",
 *          "core_limit", "output", "error": patterns, "frequency"}, with the script as data
 */
#pragma once

#define POOL_VARIABLE "MUSTER_POOL"
#define POOL_ADDRESS_FILE "address"

/* A folder in the state folder. A holder that ends while musterd is down leaves a file there, named
 * by its ID, with its POOL_RELEASE body. */
#define POOL_OUTCOMES_FOLDER "outcomes"

/* What a batch script, the command of `muster alloc`, and the ranks of a pool's launch find. */
#define POOL_JOB_VARIABLE "MUSTER_ALLOCATION"   /* the job's ID */
#define POOL_END_VARIABLE "MUSTER_END_TIME"     /* a batch script's time limit; 0 for none */
#define POOL_RELAY_VARIABLE "MUSTER_POOL_RELAY" /* on a node: its daemon's socket */

/* A command sends a request with a `from` of its own choice, and each reply has that as its `to`.
 * A request's last reply is POOL_REPLY, which is {"error": sentence} for a failure.
 *
 * In a cluster, pool/access.c says who may ask for what, and which members of others' jobs are
 * null. Tokens, and POOL_WAIT and POOL_CANCEL without "ids" or "users", concern only the caller's.
 */
enum pool_message {
    POOL_REPLY = 64,
    POOL_ROWS,    /* before the reply to a listing: {"rows": [up to some hundreds]} */
    POOL_WAITING, /* before a reply that takes time: {"id", "why": which resource, and who holds it}
                   */

    /* Jobs. A request with a "token" that the pool has seen gets the same job again.
     * COMMON is "token", "name", "demand", "time_limit": seconds or 0, "partition", "reservation",
     * "priority", "account", "comment", "command": the script's path, or the program. */
    POOL_SUBMIT, /* {COMMON, "script": SCRIPT, "array", "dependency": as sbatch writes them,
                  * "begin": a time before which it does not start, "requeue", "grace", "signal",
                  * "signal_lead", "script_only"} -> {"id"} */
    POOL_HOLD,   /* {COMMON, "directory", "immediate"} -> {"id", "grant", "partition",
                  * "time_limit"}, once it is granted. With "within": a job's ID, it is a step of
                  * that job; a step that gives no counts has the job's shape. The resources are
                  * held until POOL_RELEASE, or until the connection closes, which counts as
                  * cancelled. */
    POOL_RESUME, /* {"id", "token"} -> {}: a holder is back, after it or musterd lost the link */
    POOL_REVOKE, /* to a holder, unasked: {"id", "reason": "cancelled", "timeout" or a sentence} */
    POOL_OPEN, /* {"id", "nodes": [names], "command": a subcommand of muster} -> {"doors": [{"node",
                * "line": what it has announced, or "error"}]}. It starts `muster COMMAND --listen
                * --name NODE` on the grant's CPUs on each; see launcher/agent/doorway.h. */
    POOL_RELEASE, /* {"id", "token", "outcome": OUTCOME} -> {} */
    POOL_WAIT,    /* {"ids": none for all} -> {"jobs": [{"id", "state", "exit_status", "reason"}]},
                   * at their end */
    POOL_CANCEL,  /* {FILTER, "signal": a name, to send only that} -> {"count"}. With "script_only",
                   * here and in POOL_KILL, a batch script's children do not get it. */

    /* Listings. FILTER is any of "ids", "states", "names", "partitions", "nodes", "users": names or
     * uids as text, "accounts", "since", "until", "from": a job's number, and "limit". The tasks
     * of an array that have not started may be one row, "12_[4-99]" or "12_[4-98:2]", which "ids"
     * accepts too. An empty FILTER passes every job.
     *
     * JOB is "id", "cluster", "name", "state", "user", "uid", "account", "partition",
     * "reservation", "priority", "comment", "directory", "command", "output" and "error": patterns,
     * "dependency", "submit_time", "start_time", "time_limit", "nodes": in range notation, and a
     * size: "node_count", "ranks", "cores" and "gpus" in all, and "memory_bytes" on each node. The
     * size is what was granted, or until then the least that is asked for. What does not apply is
     * null.
     *
     * CAUSE is "resources", "priority" (others are ahead), "nodes" (down or drained), "dependency",
     * "begin", "reservation", "limit" (of its user or account), "array" (its own %N), "impossible"
     * (as the pool is now configured), "holder" (its command is away) or "disk". */
    POOL_QUEUE, /* {FILTER, "steps"} -> rows {JOB, "begin", "expected_start_time", and while it
                 * waits "cause": CAUSE, and "why": a sentence} */
    POOL_ACCT,  /* {FILTER, "steps"} -> rows {JOB, "attempts", and those of OUTCOME} */
    POOL_NODES, /* -> rows {"name", "state": "idle", "mixed", "full", "draining", "drained" or
                 * "down", "why", "partitions", "load", and "cores", "memory_bytes", "gpus", "mics"
                 * and "windows", each with a "free_" one too} */
    POOL_RESERVATIONS, /* -> rows {"name", "start_time", "end_time", "nodes", "cores", "whole",
                          "users", "groups"} */
    POOL_STATUS, /* -> {"host", "pid", "version", "since", "nodes", "nodes_up", "nodes_joining",
                  * "pending", "running", "partitions": [{"name", "nodes", "time_limit",
                  * "max_cpus_per_node", "default"}], "cluster", "database": null, or {"up", "why",
                  * "unsent", and while it is up "first_open": it has all of each job with a lower
                  * number, and "epoch": earlier jobs are of a state that is lost}} */

    /* Changes. Each -> {}. */
    POOL_CHANGE_NODES, /* {"action": "drain", "resume", "add" or "remove", "hosts": a list, "why"}
                        */
    POOL_RESERVE,      /* {"name", "start_time", "duration", "cores" in all or 0 for whole nodes,
                        * "node_count", "hosts", "users" and "groups": who may use it, or none for all}
                        * -> its row */
    POOL_UNRESERVE,    /* {"name"} */
    POOL_RELOAD,       /* the configuration */
    POOL_STOP,         /* {"force": cancel running jobs, where it would otherwise refuse} */

    /* From musterd to a node daemon. */
    POOL_ATTACH, /* {"pool", "node"} -> POOL_NODE. It replaces any earlier link. */
    POOL_STORE,  /* {"key", "script": SCRIPT}, with data: kept for POOL_RUN until POOL_FORGET */
    POOL_FORGET, /* {"key"} */
    POOL_RUN,    /* {"id", "attempt": from 1, "key", "name", "grant": this node's entry, "env": more
                  * variables, "time_limit", "grace", "signal", "signal_lead", "script_only"}. An
                  * attempt that the node has seen is ignored. From the second on, output is
                  * appended. */
    POOL_KILL,   /* {"id", "signal"}: without one, it ends the job and what POOL_OPEN has started.
                  * With "ask": true -> POOL_KILL {"id"}, once nothing of that ID runs there. */
    POOL_DOOR,   /* {"id", "ask", "grant", "command"} -> POOL_DOOR {"ask", "line" or "error"} */
    POOL_NOTED,  /* {"ended": [{"id", "attempt"}]} are stored, and need not be told again */
    POOL_LEAVE,  /* ends all jobs, and the daemon */

    /* From a node daemon. It sends POOL_LOAD at least every 5 s, and musterd answers each in kind.
     */
    POOL_NODE,  /* {"version", "pid", "binds", "hardware": see alloc/hardware.h, "kind",
                 * "memory_bytes", "windows": of the adapter with fewest, "table_bytes" and
                 * "memlock_bytes": for registration, 0 without an adapter, "relay", "running":
                 * [{"id", "attempt"}], "ended": as in POOL_ENDED, "instance": random text that is
                 * new whenever the daemon starts}. Stored scripts are forgotten. */
    POOL_ENDED, /* {"ended": [{"id", "attempt", "outcome": OUTCOME}]}: no process of theirs is left
                 */
    POOL_LOAD,  /* {"load": the one-minute average} */

    /* Both ways: {"client": a number}, with a command's whole frame as data, or none for a close.
     */
    POOL_RELAYED,

    POOL_SIGNAL, /* to a holder, unasked: {"id", "signal": a name}, for its processes */

    /* From a command again, for choosing among a site's clusters. */
    POOL_ESTIMATE, /* {COMMON, "begin"} -> {"start_time", "wait": seconds until then, "partition",
                    * "pending": how many jobs wait}. It refuses what POOL_SUBMIT would, but for
                    * script, array and dependency, and leaves no job. The times are null where they
                    * depend on a limit, an absent node or a job without a time limit. Behind more
                    * than 50 tasks they are the earliest possible. */
    POOL_CLUSTERS, /* -> rows {"name", "address", "port", "user": its controller's}: this one, then
                    * those that the central database had when it last answered */
    POOL_RECORDS,  /* {FILTER, "steps", "clusters": names, or none for all, "except": names,
                    * "below": only lower numbers, or jobs from before "epoch"} -> the rows of
                    * POOL_ACCT for ended jobs, from the central database, by cluster and ID. It
                    * fails while that is down, and where POOL_STATUS has no "database". */
};
