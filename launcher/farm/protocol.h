/* What a farm and its workers say to each other, in the frames of base/frame.h.
 *
 *   farm --- keeper --- worker --- a job on each seat
 *
 * A seat is the cores of one job. A frame about one line has the line's number as its `from`.
 * Links between machines carry MESSAGE_BEAT too.
 */
#pragma once

#define FARM_WORKER_COMMAND "farm-worker"
#define FARM_LINE_VARIABLE "MUSTER_FARM_LINE"

enum farm_message {
    /* To a worker. */
    FARM_SETUP = 160, /* {"request", "part", "job": its ID, "launch": its name in ledgers,
                       * "time_limit", "grace", "timeout": 0 for no beats, "by_site", and the
                       * host's "slots" and "capacity"} */
    FARM_SEATS,       /* {"count"}: once, before any line */
    FARM_LINE,        /* with the text as data. Lines start in the order in which they come. */
    FARM_RECALL,      /* {"count"} of the lines that wait -> FARM_RETURNED */
    FARM_FETCH,       /* -> FARM_PIECE */
    FARM_SIGNAL,      /* {"signal" by name}: TSTP and CONT pause the jobs, and others end them */
    FARM_END,         /* -> FARM_USAGE, and the link closes once no process is left */

    /* From a worker. */
    FARM_HELLO,    /* {"seats", "cramped": whether a job needs more than the node has} */
    FARM_REFUSAL,  /* {"why"} it cannot serve */
    FARM_ENDED,    /* {"status", "why", "stopped": by FARM_SIGNAL, "out", "err": sizes}, or no body
                    * for a silent success. The output is stdout and then stderr. It comes whole
                    * as data, or is left to be fetched. */
    FARM_PIECE,    /* the next bytes of a line's output; none if they cannot be read */
    FARM_RETURNED, /* {"numbers"} of lines that it will not start */
    FARM_EVICTED,  /* the site that has started it wants its jobs to end */
    FARM_USAGE,    /* {"user_seconds", "system_seconds", "peak_memory_bytes"} of all jobs */
};
