/* What the wire-up servers need from the launcher. All of it is called on the event loop.
 *
 * Members of a collective are a JSON object with an entry for each world that takes part: null
 * for all of its ranks, or an array of rising ranks.
 *
 * Requests to call(), with text in the form of base/wire.h:
 *   {"op": "publish", "names": {KEY: VALUE}, "once": removed by the first look-up}
 *   {"op": "lookup", "keys": [KEY], "wait": until all exist, "patience": seconds or 0} -> {"names"}
 *   {"op": "unpublish", "keys": [KEY]}
 *   {"op": "spawn", "preput": {KEY: VALUE},
 *    "parts": [{"argv", "ranks", "env", "directory", "hosts", "hostfile"}]}   -> {"world"}
 * Each also has the "world" and "rank" that ask.
 */
#pragma once

#include <jansson.h>
#include <stddef.h>

enum wireup_stage {
    WIREUP_SILENT,
    WIREUP_CONNECTED,
    WIREUP_FINALIZED
};

/* Called exactly once, perhaps before the request returns, unless the node is shutting down.
 * An answer with an "error" is a failure: "not found", "exists", "timeout" or other words.
 * The answer and the data are lent. */
struct completion {
    void (*done)(void *context, const json_t *answer, const char *data, size_t size);
    void *context;
};

struct exchange {
    void *context;

    void (*advance)(void *context, const char *world, int rank, enum wireup_stage stage);
    void (*abort)(void *context, const char *world, int rank, int code, const char *message);

    /* The server cannot go on. */
    void (*fail)(void *context, const char *why);
    /* A rank's library has something to tell the user, as its other ranks' may. */
    void (*say)(void *context, const char *text);

    /* Joins the data of every node that has members, in any order. Operations with the same
     * purpose and members match in the order in which each node starts them. The answer has a
     * "number" that is the same on all nodes, and differs between operations. For members of
     * another job it has "worlds", an object of their sizes. */
    void (*gather)(void *context, const char *purpose, json_t *members, const char *data,
                   size_t size, struct completion completion);

    /* Asks a rank's node for what the rank has committed. */
    void (*fetch)(void *context, const char *world, int rank, struct completion completion);

    /* Takes the reference to the request. */
    void (*call)(void *context, json_t *request, struct completion completion);
};
