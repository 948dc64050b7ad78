/* What the launcher and its agents say to each other: the types of frames, and their bodies.
 *
 * A node is addressed by its index in the job's host list. A target is {"node", "name", "user",
 * "agent"}, and has "address", "port" and "key" too once a site's launcher has started its agent.
 */
#pragma once

#include "config.h"

/* An agent writes this line before any frame, so that what login scripts print can be skipped. */
#define GREETING_MARK "@muster-agent "
#define GREETING GREETING_MARK PACKAGE_VERSION "\n"

/* What an agent that waits to be called writes: the mark, then name, address, port and key. */
#define ANNOUNCEMENT_MARK "@muster-waiting "

/* In a pool, an agent finds here its node's entry of the GRANT in launcher/pool/protocol.h. */
#define GRANT_VARIABLE "MUSTER_GRANT"

enum address {
    TO_LAUNCHER = -1,
    TO_ALL = -2,       /* every agent below the sender */
    TO_NEIGHBOUR = -3, /* the other end of the link */
    NO_NODE = -4,      /* the first agent, when the launcher's machine runs no ranks */
};

/* Muster's own exit statuses. */
enum {
    STATUS_TIME_LIMIT = 124,
    STATUS_ERROR = 125,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL = 128,
};

/* After so many seconds of a start-up wait, the user is told who is late. */
#define LATE_AFTER 5.0

enum message {
    /* Between neighbours. */
    MESSAGE_SETUP = 1, /* down: {"node", "name", "job", "agent", "rsh", "site", "stage", "timeout",
                        * "fanout", "wishes", "survey", "known_as"} */
    MESSAGE_REACH,     /* down: {"targets"} */
    MESSAGE_UNREACHED, /* up: {"target"}, which has gained a "why"; the receiver tries for itself */
    MESSAGE_BEAT,
    MESSAGE_GATHER,      /* up: {"key", "members"}, with data */
    MESSAGE_GATHERED,    /* down: {"key", "number", "worlds", "error", "more"}, with data */
    MESSAGE_OUTPUT,      /* up: {"task", "fd", "last"}, with data */
    MESSAGE_OUTPUT_PART, /* the same, when the next one goes on with its line */
    MESSAGE_CREDIT,      /* down: {"bytes"} of output frames that have been passed on */
    MESSAGE_DONE,        /* up: all output is sent, and nothing is left on these nodes */
    MESSAGE_QUESTION,    /* down: {"ask"} and a question of launcher/inspect/answer.h */
    MESSAGE_FINDINGS,    /* up: {"ask", "answer"} */
    MESSAGE_VISIT,       /* in place of MESSAGE_SETUP: see launcher/inspect/porter.h */

    /* Between the first agent and a node: see launcher/inspect/consoles.h. */
    MESSAGE_KEYS,
    MESSAGE_SCREEN,

    /* From the launcher. */
    MESSAGE_STAGE,    /* {"name", "executable", "offset"}, with data; for nodes yet to start */
    MESSAGE_START,    /* {"request", "world"}: see launcher/agent/plan.h */
    MESSAGE_WITHDRAW, /* {"world"} gives back what it has been admitted with */
    MESSAGE_ADMIT,    /* {"world"} tries again, where it is not admitted */
    MESSAGE_GO,       /* {"world", "rows" of every node}: it has been admitted everywhere */
    MESSAGE_DESCRIBE, /* the hardware */
    MESSAGE_INPUT,    /* data; none at its end */
    MESSAGE_SIGNAL,   /* {"signal" by name, "final": whether it asks the job to end} */
    MESSAGE_RESIZE,   /* {"rows", "columns"} of the terminal */
    MESSAGE_ASK,      /* {"world"}: who is late? */
    MESSAGE_GONE,     /* {"world", "rank"} has failed, and the job goes on */
    MESSAGE_END,      /* no rank runs any more */

    /* To the launcher. */
    MESSAGE_READY,       /* from the first agent: {"directory"} */
    MESSAGE_HELLO,       /* {"cores", "gpus", "card", "fabric", "interfaces", "machine", "kind"} */
    MESSAGE_DESCRIPTION, /* see alloc/hardware.h */
    MESSAGE_ADMITTED,    /* {"world", "rows"}: it has its resources, and waits for MESSAGE_GO */
    MESSAGE_BUSY,        /* {"world", "why"}: other jobs hold them */
    MESSAGE_USAGE,       /* see launcher/usage/report.h */
    MESSAGE_STAGED,      /* one for each MESSAGE_STAGE */
    MESSAGE_STARTED,     /* {"world", "pids", "paths": null for the same again}, by local rank */
    MESSAGE_CONTACT,     /* {"world"}: a first local rank has connected */
    MESSAGE_SKIPPED,     /* {"world", "rank"}: a first local rank has ended without connecting */
    MESSAGE_LEFT,        /* {"world"}: a first local rank has ended, where the request has --wait */
    MESSAGE_LATE, /* {"world", "silent" ranks, "gathered": whether the node has reached a fence} */
    MESSAGE_FAILED, /* {"world", "status", "cause"}, and "rank" and "running" if one has started */
    MESSAGE_UNSTARTED,   /* {"world"}: a signal has ended the job before all local ranks had started
                          */
    MESSAGE_CRASHED,     /* an answer with the stack of a rank that has failed */
    MESSAGE_FINISHED,    /* {"world"} has no local rank left */
    MESSAGE_TAKEN,       /* {"received", "consumed", "closed"}: progress with the input */
    MESSAGE_CALL,        /* {"id", "request"}: see pmix-server/exchange.h */
    MESSAGE_NOTICE,      /* {"text"} */
    MESSAGE_WARNING,     /* {"text"}, which is shown once for all nodes */
    MESSAGE_ERROR,       /* {"text", "status" unless it is 125}: the job cannot go on */
    MESSAGE_INTERRUPTED, /* {"signal"} has asked the agent to end */
    MESSAGE_SILENT,      /* {"node", "seconds"}; 0 when it is heard again */
    MESSAGE_LOST, /* {"node", "why", "behind": the nodes that are cut off, itself included} */

    /* To a node. */
    MESSAGE_FETCH,  /* {"id", "world", "rank"} */
    MESSAGE_ANSWER, /* {"id", "answer"}, with data */

    MESSAGE_FAREWELL = 255, /* from a keeper on a socket, whatever was to run below it: {"why"} */
};
