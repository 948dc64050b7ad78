#include "pmix-server/pmi_server.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/wire.h"
#include "pmix-server/pmi_spawn.h"
#include "pmix-server/pmi_wire.h"

enum {
    MAX_NAME = 256,
    MAX_KEY = 64,
    MAX_VALUE = 1024,
    MAX_MAPPING = 674, /* what MPICH 4.0 can take in beside the longest name and key */
};

#define MAPPING_KEY "PMI_process_mapping"

struct command;

struct client {
    struct pmi_server *server;
    int rank;
    int version;
    ev_io socket; /* its descriptor is -1 when closed */
    struct buffer in;
    struct buffer out;
    json_t *request; /* not yet answered */
    const struct command *command;
    bool in_barrier;
};

struct pmi_server {
    struct ev_loop *loop;
    const struct world *world;
    const struct exchange *exchange;
    struct client *clients;
    json_t *keys;
    json_t *node_keys;
    struct buffer fresh; /* key NUL value NUL, for each put since the last barrier */
    int in_barrier;
    int ended;
};

struct command {
    int version;
    const char *name;
    const char *reply;
    void (*serve)(struct client *client, const json_t *request);
};

static void disconnect(struct client *client)
{
    if (client->socket.fd < 0)
        return;
    ev_io_stop(client->server->loop, &client->socket);
    close(client->socket.fd);
    ev_io_set(&client->socket, -1, 0);
}

/* A client is read only while it is owed nothing, which bounds both of its buffers. */
static void watch(struct client *client)
{
    int events = client->out.size > 0 ? EV_WRITE : client->request ? 0 : EV_READ;

    if (client->socket.fd < 0 || (client->socket.events & (EV_READ | EV_WRITE)) == events)
        return;
    ev_io_stop(client->server->loop, &client->socket);
    ev_io_modify(&client->socket, events);
    if (events)
        ev_io_start(client->server->loop, &client->socket);
}

static void flush(struct client *client)
{
    ssize_t sent =
        send(client->socket.fd, client->out.data, client->out.size, MSG_NOSIGNAL | MSG_DONTWAIT);

    buffer_drop(&client->out, sent >= 0 ? (size_t)sent : errno == EAGAIN ? 0 : client->out.size);
}

/* Answers the pending request. Takes the reference to the fields. */
static void reply(struct client *client, bool succeeded, json_t *fields)
{
    json_t *all = json_pack("{sO* si}", "thrid", json_object_get(client->request, "thrid"), "rc",
                            succeeded ? 0 : 1);
    char *name = client->version == 2 ? xasprintf("%s-response", wire_name(client->request, "cmd"))
                                      : xstrdup(client->command ? client->command->reply : "error");

    if (fields)
        json_object_update_new(all, fields);
    pmi_wire_format(client->version, name, all, &client->out);
    free(name);
    json_decref(all);
    json_decref(client->request);
    client->request = NULL;
    flush(client);
    watch(client);
    if (client->in.size > 0 && client->socket.fd >= 0)
        ev_feed_event(client->server->loop, &client->socket, EV_CUSTOM);
}

static void advance(struct client *client, enum wireup_stage stage)
{
    const struct pmi_server *server = client->server;

    server->exchange->advance(server->exchange->context, server->world->name, client->rank, stage);
}

static void serve_init(struct client *client, const json_t *request)
{
    int version = strcmp(wire_name(request, "pmi_version"), "2") == 0 ? 2 : 1;

    advance(client, WIREUP_CONNECTED);
    reply(client, true,
          json_pack("{si si}", "pmi_version", version, "pmi_subversion", version == 1));
    client->version = version;
}

static void serve_full_init(struct client *client, const json_t *request)
{
    const struct world *world = client->server->world;

    reply(client, true,
          json_pack("{si si si si si ss ss sO*}", "pmi-version", 2, "pmi-subversion", 0, "rank",
                    client->rank, "size", world->size, "appnum",
                    world_program_of(world, client->rank), "debugged", "FALSE", "pmiverbose",
                    "FALSE", "spawner-jobid", json_object_get(world->parent, "world")));
}

static void serve_finalize(struct client *client, const json_t *request)
{
    advance(client, WIREUP_FINALIZED);
    reply(client, true, NULL);
    client->version = 1; /* a wrapper script may run another program on this socket */
}

static void serve_abort(struct client *client, const json_t *request)
{
    const struct pmi_server *server = client->server;
    const char *code = wire_name(request, "exitcode");
    char *message = wire_text(request, "msg");

    server->exchange->abort(server->exchange->context, server->world->name, client->rank,
                            *code ? (int)strtol(code, NULL, 10) : 1, message);
    free(message);
}

static void serve_maxes(struct client *client, const json_t *request)
{
    reply(client, true,
          json_pack("{si si si}", "kvsname_max", MAX_NAME, "keylen_max", MAX_KEY, "vallen_max",
                    MAX_VALUE));
}

static void serve_appnum(struct client *client, const json_t *request)
{
    reply(client, true,
          json_pack("{si}", "appnum", world_program_of(client->server->world, client->rank)));
}

static void serve_name(struct client *client, const json_t *request)
{
    reply(
        client, true,
        json_pack("{ss}", client->version == 2 ? "jobid" : "kvsname", client->server->world->name));
}

static void serve_universe(struct client *client, const json_t *request)
{
    reply(client, true, json_pack("{si}", "size", client->server->world->universe));
}

static void serve_put(struct client *client, const json_t *request)
{
    struct pmi_server *server = client->server;
    const char *key = wire_name(request, "key");
    const char *value = wire_name(request, "value");

    json_object_set_new(server->keys, key, json_string(value));
    if (server->world->hosts.count > 1) {
        buffer_append(&server->fresh, key, strlen(key) + 1);
        buffer_append(&server->fresh, value, strlen(value) + 1);
    }
    reply(client, true, NULL);
}

static void reply_value(struct client *client, json_t *value)
{
    if (client->version == 2)
        reply(client, true,
              json_pack("{ss sO*}", "found", value ? "TRUE" : "FALSE", "value", value));
    else
        reply(client, value != NULL,
              json_pack("{ss sO*}", "msg", value ? "success" : "not_found", "value", value));
}

static void serve_get(struct client *client, const json_t *request)
{
    reply_value(client, json_object_get(client->server->keys, wire_name(request, "key")));
}

static void serve_node_get(struct client *client, const json_t *request)
{
    json_t *value = json_object_get(client->server->node_keys, wire_name(request, "key"));

    if (value || strcasecmp(wire_name(request, "wait"), "TRUE") != 0)
        reply_value(client, value);
}

static void serve_node_put(struct client *client, const json_t *request)
{
    struct pmi_server *server = client->server;

    json_object_set(server->node_keys, wire_name(request, "key"),
                    json_object_get(request, "value"));
    reply(client, true, NULL);
    for (int i = 0; i < server->world->local_count; i++) {
        struct client *other = &server->clients[i];

        if (other->request && other->command->serve == serve_node_get)
            serve_node_get(other, other->request);
    }
}

static void on_barrier(void *context, const json_t *answer, const char *data, size_t size)
{
    struct pmi_server *server = context;

    for (size_t at = 0; at < size && data[size - 1] == '\0';) {
        const char *key = data + at;

        at += strlen(key) + 1;
        if (at < size) {
            json_object_set_new(server->keys, key, json_string(data + at));
            at += strlen(data + at) + 1;
        }
    }
    for (int i = 0; i < server->world->local_count; i++) {
        if (server->clients[i].in_barrier) {
            server->clients[i].in_barrier = false;
            reply(&server->clients[i], !json_object_get(answer, "error"), NULL);
        }
    }
}

static void check_barrier(struct pmi_server *server)
{
    if (server->in_barrier == 0 || server->in_barrier + server->ended < server->world->local_count)
        return;
    json_t *members = json_pack("{sn}", server->world->name);
    struct buffer fresh = server->fresh;

    server->in_barrier = 0;
    server->fresh = (struct buffer){0};
    server->exchange->gather(server->exchange->context, "barrier", members, fresh.data, fresh.size,
                             (struct completion){on_barrier, server});
    buffer_release(&fresh);
    json_decref(members);
}

static void serve_barrier(struct client *client, const json_t *request)
{
    client->in_barrier = true;
    client->server->in_barrier++;
    check_barrier(client->server);
}

static const char *service_of(const struct client *client)
{
    return wire_name(client->request, client->version == 2 ? "name" : "service");
}

static void on_answer(void *context, const json_t *answer, const char *data, size_t size)
{
    struct client *client = context;
    json_t *port = json_object_get(json_object_get(answer, "names"), service_of(client));
    json_t *fields =
        json_pack("{sO* sO*}", "port", port, "jobid", json_object_get(answer, "world"));

    if (port && client->version == 2)
        json_object_update_new(fields, json_pack("{ss sO}", "found", "TRUE", "value", port));
    reply(client, !json_object_get(answer, "error"), fields);
}

static void call(struct client *client, json_t *request)
{
    const struct pmi_server *server = client->server;

    json_object_update_new(
        request, json_pack("{ss si}", "world", server->world->name, "rank", client->rank));
    server->exchange->call(server->exchange->context, request,
                           (struct completion){on_answer, client});
}

static void serve_publish(struct client *client, const json_t *request)
{
    call(client, json_pack("{ss s{ss}}", "op", "publish", "names", service_of(client),
                           wire_name(request, "port")));
}

static void serve_unpublish(struct client *client, const json_t *request)
{
    call(client, json_pack("{ss s[s]}", "op", "unpublish", "keys", service_of(client)));
}

static void serve_lookup(struct client *client, const json_t *request)
{
    call(client, json_pack("{ss s[s]}", "op", "lookup", "keys", service_of(client)));
}

static void serve_spawn(struct client *client, const json_t *request)
{
    call(client, pmi_spawn_request(client->version, request));
}

static const struct command commands[] = {
    {1, "get", "get_result", serve_get},
    {1, "put", "put_result", serve_put},
    {1, "barrier_in", "barrier_out", serve_barrier},
    {1, "init", "response_to_init", serve_init},
    {1, "get_maxes", "maxes", serve_maxes},
    {1, "get_appnum", "appnum", serve_appnum},
    {1, "get_my_kvsname", "my_kvsname", serve_name},
    {1, "get_universe_size", "universe_size", serve_universe},
    {1, "publish_name", "publish_result", serve_publish},
    {1, "unpublish_name", "unpublish_result", serve_unpublish},
    {1, "lookup_name", "lookup_result", serve_lookup},
    {1, "spawn", "spawn_result", serve_spawn},
    {1, "abort", "", serve_abort},
    {1, "finalize", "finalize_ack", serve_finalize},
    {2, "kvs-get", .serve = serve_get},
    {2, "kvs-put", .serve = serve_put},
    {2, "kvs-fence", .serve = serve_barrier},
    {2, "fullinit", .serve = serve_full_init},
    {2, "job-getid", .serve = serve_name},
    {2, "info-getjobattr", .serve = serve_get},
    {2, "info-getnodeattr", .serve = serve_node_get},
    {2, "info-putnodeattr", .serve = serve_node_put},
    {2, "name-publish", .serve = serve_publish},
    {2, "name-unpublish", .serve = serve_unpublish},
    {2, "name-lookup", .serve = serve_lookup},
    {2, "spawn", .serve = serve_spawn},
    {2, "abort", .serve = serve_abort},
    {2, "finalize", .serve = serve_finalize},
};

static void dispatch(struct client *client)
{
    const char *name = wire_name(client->request, "cmd");

    client->command = NULL;
    for (size_t i = 0; i < LENGTH(commands) && !client->command; i++)
        if (commands[i].version == client->version && strcmp(commands[i].name, name) == 0)
            client->command = &commands[i];
    if (client->command)
        client->command->serve(client, client->request);
    else
        reply(client, false,
              json_pack("{ss}", client->version == 2 ? "errmsg" : "msg", "unknown_command"));
}

static void serve_requests(struct client *client)
{
    const struct pmi_server *server = client->server;
    struct error error;

    while (!client->request && client->out.size == 0) {
        ssize_t length = pmi_wire_parse(client->version, client->in.data, client->in.size,
                                        &client->request, &error);

        if (length < 0) {
            /* A program that has no idea of PMI may write to any descriptor. */
            if (client->command)
                server->exchange->abort(server->exchange->context, server->world->name,
                                        client->rank, 1, error.text);
            buffer_release(&client->in);
            disconnect(client);
        }
        if (length <= 0)
            break;
        buffer_drop(&client->in, (size_t)length);
        dispatch(client);
    }
}

static void receive(struct client *client)
{
    char bytes[4096];
    ssize_t got = recv(client->socket.fd, bytes, sizeof bytes, MSG_DONTWAIT);

    if (got > 0)
        buffer_append(&client->in, bytes, (size_t)got);
    else if (got == 0 || errno != EAGAIN)
        disconnect(client);
}

static void on_socket(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct client *client = watcher->data;

    if (events & EV_WRITE)
        flush(client);
    if (events & EV_READ)
        receive(client);
    serve_requests(client);
    watch(client);
}

struct pmi_server *pmi_server_create(struct ev_loop *loop, const struct world *world,
                                     const struct exchange *exchange)
{
    struct pmi_server *server = xcalloc(1, sizeof *server);
    char *mapping = rankmap_to_pmi(world->map);

    server->loop = loop;
    server->world = world;
    server->exchange = exchange;
    server->keys = world->preput ? json_copy(world->preput) : json_object();
    server->node_keys = json_object();
    if (strlen(mapping) <= MAX_MAPPING)
        json_object_set_new(server->keys, MAPPING_KEY, json_string(mapping));
    json_object_set_new(server->keys, "universeSize", json_sprintf("%d", world->universe));
    free(mapping);
    server->clients = xcalloc((size_t)world->local_count, sizeof *server->clients);
    for (int i = 0; i < world->local_count; i++) {
        struct client *client = &server->clients[i];

        *client = (struct client){.server = server, .rank = world->local_ranks[i], .version = 1};
        ev_io_init(&client->socket, on_socket, -1, 0);
        client->socket.data = client;
    }
    return server;
}

void pmi_server_destroy(struct pmi_server *server)
{
    if (!server)
        return;
    for (int i = 0; i < server->world->local_count; i++) {
        disconnect(&server->clients[i]);
        buffer_release(&server->clients[i].in);
        buffer_release(&server->clients[i].out);
        json_decref(server->clients[i].request);
    }
    free(server->clients);
    json_decref(server->keys);
    json_decref(server->node_keys);
    buffer_release(&server->fresh);
    free(server);
}

int pmi_server_open(struct pmi_server *server, int local_rank, struct error *error)
{
    struct client *client = &server->clients[local_rank];
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_system(error, "cannot make a socket for rank %d", client->rank);
    ev_io_set(&client->socket, ends[0], EV_READ);
    ev_io_start(server->loop, &client->socket);
    return ends[1];
}

void pmi_server_poll(struct pmi_server *server, int local_rank)
{
    ev_io *socket = &server->clients[local_rank].socket;

    if (socket->fd >= 0)
        on_socket(server->loop, socket, EV_READ);
}

void pmi_server_close(struct pmi_server *server, int local_rank)
{
    struct client *client = &server->clients[local_rank];

    disconnect(client);
    if (client->in_barrier && server->in_barrier > 0)
        server->in_barrier--;
    client->in_barrier = false;
    server->ended++;
    check_barrier(server);
}
