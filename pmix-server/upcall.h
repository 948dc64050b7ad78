/* libpmix's calls to its host. Each is copied on libpmix's thread and posted to the event loop. */
#pragma once

#include <ev.h>
#include <jansson.h>
#include <pmix_server.h>

#include "base/buffer.h"
#include "pmix-server/gate.h"
#include "pmix-server/mailbox.h"

enum upcall_kind {
    UPCALL_CONNECTED, /* details: world, rank */
    UPCALL_FINALIZED, /* the same */
    UPCALL_ABORT,     /* and code, message */
    UPCALL_LOG,       /* message */
    UPCALL_FETCH,     /* world, rank */
    UPCALL_GATHER,    /* purpose, members; with data */
    UPCALL_CONNECT,   /* purpose, members */
    UPCALL_CALL,      /* the exchange's request */
    UPCALL_QUERY,     /* keys, and the world that a qualifier names */
    UPCALL_DESCRIBED, /* no request, but the result of upcall_describe(): id, found; with data */
};

/* What a request has besides: `timeout`, in seconds. */
struct upcall {
    enum upcall_kind kind;
    json_t *details;
    struct buffer data;

    /* For whoever serves it. */
    void *server;
    ev_timer deadline;

    /* For upcall_answer(). */
    void (*answer)(struct upcall *upcall, pmix_status_t status, const json_t *answer,
                   const char *data, size_t size);
    union {
        pmix_op_cbfunc_t plain;
        pmix_modex_cbfunc_t bytes;
        pmix_lookup_cbfunc_t names;
        pmix_spawn_cbfunc_t spawned;
        pmix_info_cbfunc_t infos;
    } callback;
    void *callback_data;
};

/* The callbacks for PMIx_server_init(). They post to this mailbox from now on. */
pmix_server_module_t *upcall_module(struct mailbox *mailbox, const struct gate *gate);

/* Passes an exchange's answer back to libpmix. Only the first for each upcall counts.
 * A query's answer is {"values": {KEY: text or number}}. */
void upcall_answer(struct upcall *upcall, const json_t *answer, const char *data, size_t size);
void upcall_time_out(struct upcall *upcall);
void upcall_destroy(struct upcall *upcall);

/* Asks for what a local rank has committed; UPCALL_DESCRIBED follows once it has. */
int upcall_describe(const char *world, int rank, int id);
