#include "pmix-server/upcall.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/wire.h"
#include "pmix-server/infos.h"
#include "pmix-server/library.h"
#include "pmix-server/translate.h"

/* The callbacks carry no context. */
static struct mailbox *the_mailbox;
static const struct gate *the_gate;

void upcall_destroy(struct upcall *upcall)
{
    if (!upcall)
        return;
    json_decref(upcall->details);
    buffer_release(&upcall->data);
    free(upcall);
}

static void conclude(struct upcall *upcall, pmix_status_t status, const json_t *answer,
                     const char *data, size_t size)
{
    if (upcall->answer)
        upcall->answer(upcall, status, answer, data, size);
    upcall->answer = NULL;
}

void upcall_answer(struct upcall *upcall, const json_t *answer, const char *data, size_t size)
{
    conclude(upcall, translate_status(answer), answer, data, size);
}

void upcall_time_out(struct upcall *upcall)
{
    conclude(upcall, PMIX_ERR_TIMEOUT, NULL, NULL, 0);
}

static void answer_plain(struct upcall *upcall, pmix_status_t status, const json_t *answer,
                         const char *data, size_t size)
{
    if (upcall->callback.plain)
        upcall->callback.plain(status, upcall->callback_data);
}

static void answer_bytes(struct upcall *upcall, pmix_status_t status, const json_t *answer,
                         const char *data, size_t size)
{
    struct buffer copy = {0};

    buffer_append(&copy, data, size);
    upcall->callback.bytes(status, copy.data, size, upcall->callback_data, free, copy.data);
}

static void answer_names(struct upcall *upcall, pmix_status_t status, const json_t *answer,
                         const char *data, size_t size)
{
    size_t count;
    pmix_pdata_t *found = translate_found_names(answer, &count);

    upcall->callback.names(status, count ? found : NULL, count, upcall->callback_data);
    for (size_t i = 0; i < count; i++)
        libpmix.Value_destruct(&found[i].value);
    free(found);
}

static void answer_spawn(struct upcall *upcall, pmix_status_t status, const json_t *answer,
                         const char *data, size_t size)
{
    pmix_proc_t child = infos_proc(wire_name(answer, "world"), 0);

    upcall->callback.spawned(status, child.nspace, upcall->callback_data);
}

static void release_infos(void *infos)
{
    infos_release(infos);
    free(infos);
}

static void send_infos(struct upcall *upcall, pmix_status_t status, struct infos *infos)
{
    upcall->callback.infos(status, infos->items, infos->count, upcall->callback_data, release_infos,
                           infos);
}

static void answer_query(struct upcall *upcall, pmix_status_t status, const json_t *answer,
                         const char *data, size_t size)
{
    struct infos *infos = xcalloc(1, sizeof *infos);
    const char *key;
    json_t *value;

    json_object_foreach (json_object_get(answer, "values"), key, value) {
        if (json_is_string(value))
            infos_add_text(infos, key, json_string_value(value));
        else
            infos_add(infos, key, &(size_t){(size_t)json_integer_value(value)}, PMIX_SIZE);
    }
    if (infos->count < json_array_size(json_object_get(upcall->details, "keys")))
        status = infos->count ? PMIX_ERR_PARTIAL_SUCCESS : PMIX_ERR_NOT_SUPPORTED;
    send_infos(upcall, status, infos);
}

/* The members' end points are not gathered here: they are fetched when they are needed. */
static void answer_group(struct upcall *upcall, pmix_status_t status, const json_t *answer,
                         const char *data, size_t size)
{
    struct infos *infos = xcalloc(1, sizeof *infos);
    size_t count;
    pmix_proc_t *members = translate_to_procs(json_object_get(upcall->details, "order"), &count);

    infos_add(infos, PMIX_GROUP_CONTEXT_ID, &(size_t){(size_t)wire_int64(answer, "number")},
              PMIX_SIZE);
    infos_add(infos, PMIX_GROUP_MEMBERSHIP,
              &(pmix_data_array_t){.type = PMIX_PROC, .size = count, .array = members},
              PMIX_DATA_ARRAY);
    free(members);
    send_infos(upcall, status, infos);
}

static pmix_status_t post(struct upcall upcall)
{
    struct upcall *copy = xmalloc(sizeof *copy);

    *copy = upcall;
    mailbox_post(the_mailbox, copy);
    return PMIX_SUCCESS;
}

/* Takes the reference to the details, which may be NULL, and gives it back. */
static json_t *from(const pmix_proc_t *proc, json_t *details)
{
    json_t *all = json_pack("{so si}", "world", wire_from_text(proc->nspace), "rank",
                            proc->rank > PMIX_RANK_VALID ? -1 : (int)proc->rank);

    if (details)
        json_object_update_new(all, details);
    return all;
}

static json_t *collective(const char *purpose, const pmix_proc_t procs[], size_t count,
                          const pmix_info_t info[], size_t info_count)
{
    return json_pack("{so so si}", "purpose", wire_from_text(purpose), "members",
                     translate_members(procs, count), "timeout",
                     infos_number(info, info_count, PMIX_TIMEOUT));
}

/* Whether libpmix passes a completion here differs between versions; none is ever needed. */
static pmix_status_t on_connected(const pmix_proc_t *proc, void *object, pmix_op_cbfunc_t done,
                                  void *data)
{
    post((struct upcall){UPCALL_CONNECTED,
                         from(proc, json_pack("{sb}", "admitted", gate_has_admitted(the_gate)))});
    return PMIX_OPERATION_SUCCEEDED;
}

static pmix_status_t on_finalized(const pmix_proc_t *proc, void *object, pmix_op_cbfunc_t done,
                                  void *data)
{
    post((struct upcall){UPCALL_FINALIZED, from(proc, NULL)});
    return PMIX_OPERATION_SUCCEEDED;
}

static pmix_status_t post_plain(enum upcall_kind kind, json_t *details, pmix_op_cbfunc_t done,
                                void *data)
{
    return post((struct upcall){kind, details, .answer = answer_plain, .callback.plain = done,
                                .callback_data = data});
}

static pmix_status_t on_abort(const pmix_proc_t *proc, void *object, int code, const char message[],
                              pmix_proc_t procs[], size_t count, pmix_op_cbfunc_t done, void *data)
{
    return post_plain(
        UPCALL_ABORT,
        from(proc, json_pack("{si so}", "code", code, "message", wire_from_text(message))), done,
        data);
}

/* Open MPI 5 sends its error texts this way. Without a taker libpmix drops them, or crashes. */
static void on_log(const pmix_proc_t *proc, const pmix_info_t entries[], size_t count,
                   const pmix_info_t info[], size_t info_count, pmix_op_cbfunc_t done, void *data)
{
    struct buffer text = {0};

    for (size_t i = 0; i < count; i++)
        if (entries[i].value.type == PMIX_STRING && entries[i].value.data.string)
            buffer_printf(&text, "%s", entries[i].value.data.string);
    post_plain(UPCALL_LOG, json_pack("{so}", "message", wire_from_text(text.data)), done, data);
    buffer_release(&text);
}

static pmix_status_t on_fence(const pmix_proc_t procs[], size_t count, const pmix_info_t info[],
                              size_t info_count, char *bytes, size_t size, pmix_modex_cbfunc_t done,
                              void *data)
{
    /* The bytes are the host's to free. */
    return post((struct upcall){UPCALL_GATHER, collective("fence", procs, count, info, info_count),
                                .data = {.data = bytes, .size = size}, .answer = answer_bytes,
                                .callback.bytes = done, .callback_data = data});
}

static pmix_status_t on_direct_modex(const pmix_proc_t *proc, const pmix_info_t info[],
                                     size_t count, pmix_modex_cbfunc_t done, void *data)
{
    json_t *details =
        from(proc, json_pack("{si}", "timeout", infos_number(info, count, PMIX_TIMEOUT)));

    return post((struct upcall){UPCALL_FETCH, details, .answer = answer_bytes,
                                .callback.bytes = done, .callback_data = data});
}

static pmix_status_t on_publish(const pmix_proc_t *proc, const pmix_info_t info[], size_t count,
                                pmix_op_cbfunc_t done, void *data)
{
    return post_plain(UPCALL_CALL, from(proc, translate_publish(proc, info, count)), done, data);
}

static pmix_status_t on_lookup(const pmix_proc_t *proc, char **keys, const pmix_info_t info[],
                               size_t count, pmix_lookup_cbfunc_t done, void *data)
{
    json_t *request = json_pack("{ss so sb si}", "op", "lookup", "keys", translate_strings(keys),
                                "wait", infos_flag(info, count, PMIX_WAIT), "patience",
                                infos_number(info, count, PMIX_TIMEOUT));

    return post((struct upcall){UPCALL_CALL, from(proc, request), .answer = answer_names,
                                .callback.names = done, .callback_data = data});
}

static pmix_status_t on_unpublish(const pmix_proc_t *proc, char **keys, const pmix_info_t info[],
                                  size_t count, pmix_op_cbfunc_t done, void *data)
{
    return post_plain(
        UPCALL_CALL,
        from(proc, json_pack("{ss so}", "op", "unpublish", "keys", translate_strings(keys))), done,
        data);
}

static pmix_status_t on_spawn(const pmix_proc_t *proc, const pmix_info_t info[], size_t count,
                              const pmix_app_t apps[], size_t app_count, pmix_spawn_cbfunc_t done,
                              void *data)
{
    return post(
        (struct upcall){UPCALL_CALL, from(proc, translate_spawn(info, count, apps, app_count)),
                        .answer = answer_spawn, .callback.spawned = done, .callback_data = data});
}

static pmix_status_t on_connect(const pmix_proc_t procs[], size_t count, const pmix_info_t info[],
                                size_t info_count, pmix_op_cbfunc_t done, void *data)
{
    return post_plain(UPCALL_CONNECT, collective("connect", procs, count, info, info_count), done,
                      data);
}

static pmix_status_t on_disconnect(const pmix_proc_t procs[], size_t count,
                                   const pmix_info_t info[], size_t info_count,
                                   pmix_op_cbfunc_t done, void *data)
{
    return post_plain(UPCALL_GATHER, collective("disconnect", procs, count, info, info_count), done,
                      data);
}

static pmix_status_t on_group(pmix_group_operation_t operation, char name[],
                              const pmix_proc_t procs[], size_t count, const pmix_info_t info[],
                              size_t info_count, pmix_info_cbfunc_t done, void *data)
{
    /* libpmix 5.0 asks twice for this one, and frees its record twice if both are answered. */
    if (operation == PMIX_GROUP_DESTRUCT && infos_flag(info, info_count, PMIX_GROUP_LOCAL_ONLY))
        return PMIX_OPERATION_SUCCEEDED;
    char *purpose = xasprintf("group %d %s", (int)operation, name);
    json_t *details = collective(purpose, procs, count, info, info_count);

    free(purpose);
    json_object_set_new(details, "order", translate_from_procs(procs, count));
    return post((struct upcall){UPCALL_GATHER, details, .answer = answer_group,
                                .callback.infos = done, .callback_data = data});
}

static pmix_status_t on_query(pmix_proc_t *proc, pmix_query_t *queries, size_t count,
                              pmix_info_cbfunc_t done, void *data)
{
    json_t *keys = json_array();
    const char *world = count ? infos_text(queries->qualifiers, queries->nqual, PMIX_NSPACE) : NULL;

    for (size_t i = 0; i < count; i++) {
        json_t *more = translate_strings(queries[i].keys);

        json_array_extend(keys, more);
        json_decref(more);
    }
    return post((struct upcall){
        UPCALL_QUERY, json_pack("{so so}", "keys", keys, "world", wire_from_text(world)),
        .answer = answer_query, .callback.infos = done, .callback_data = data});
}

/* libpmix removes the files that ranks register for clean-up, but only if this callback exists. */
static pmix_status_t on_job_control(const pmix_proc_t *requestor, const pmix_proc_t targets[],
                                    size_t count, const pmix_info_t info[], size_t info_count,
                                    pmix_info_cbfunc_t done, void *data)
{
    return PMIX_ERR_NOT_SUPPORTED;
}

pmix_server_module_t *upcall_module(struct mailbox *mailbox, const struct gate *gate)
{
    /* A newer libpmix has more callbacks than these headers, and copies its own number of them. */
    static union {
        pmix_server_module_t module;
        void (*room[64])(void);
    } callbacks = {{
        .client_connected = on_connected,
        .client_finalized = on_finalized,
        .abort = on_abort,
        .fence_nb = on_fence,
        .direct_modex = on_direct_modex,
        .publish = on_publish,
        .lookup = on_lookup,
        .unpublish = on_unpublish,
        .spawn = on_spawn,
        .connect = on_connect,
        .disconnect = on_disconnect,
        .query = on_query,
        .log = on_log,
        .job_control = on_job_control,
        .group = on_group,
    }};

    the_mailbox = mailbox;
    the_gate = gate;
    return &callbacks.module;
}

static void on_described(pmix_status_t status, char *bytes, size_t size, void *id)
{
    struct upcall upcall = {UPCALL_DESCRIBED, json_pack("{si sb}", "id", (int)(intptr_t)id, "found",
                                                        status == PMIX_SUCCESS)};

    buffer_append(&upcall.data, bytes, size);
    post(upcall);
}

int upcall_describe(const char *world, int rank, int id)
{
    pmix_proc_t proc = infos_proc(world, (pmix_rank_t)rank);

    return libpmix.server_dmodex_request(&proc, on_described, (void *)(intptr_t)id) == PMIX_SUCCESS
               ? 0
               : -1;
}
