#include "launcher/pool/commands/client.h"

#include <unistd.h>

#include "launcher/pool/commands/cell.h"
#include "launcher/pool/route.h"
#include "launcher/protocol.h"

enum {
    RETRY_MICROSECONDS = 200000
};

int client_parse(const struct option_table *table, const struct option_group *groups, int argc,
                 char **argv, struct strv *words, struct error *error)
{
    for (int at = 0;;) {
        int word = options_parse_groups(table, groups, argc - at, argv + at, error);

        if (word < 0)
            return word;
        if ((at += word) >= argc)
            return 0;
        if (!words)
            return error_set(error, "unexpected word '%s'", argv[at]);
        strv_add(words, argv[at]);
    }
}

json_t *client_ask(int type, json_t *body, struct error *error)
{
    return client_insist(type, body, NULL, 0, 0, error);
}

static struct pool_link *reopen(double deadline, struct error *error)
{
    struct pool_link *link = NULL;

    while (!link && route_clock() < deadline && pool_exists()) {
        usleep(RETRY_MICROSECONDS);
        link = pool_link_open(error);
    }
    return link;
}

static void warn_of_doubt(struct error *error)
{
    char *cluster = pool_cluster();

    error_set(error, "%s. Then see 'muster queue%s%s': it may have the job", error->text,
              cluster ? " -M " : "", cluster ? cluster : "");
    free(cluster);
}

json_t *client_insist(int type, json_t *body, const void *data, size_t size, double patience,
                      struct error *error)
{
    struct pool_link *link = pool_link_open(error);
    json_t *reply = NULL;

    for (double deadline = 0; link;) {
        reply = pool_link_ask(link, type, json_incref(body), data, size, NULL, NULL, error);
        bool is_lost = pool_link_is_broken(link);

        pool_link_close(link);
        if (!is_lost || patience <= 0)
            break;
        if (deadline <= 0) {
            fputs("muster: the pool is away; trying again\n", stderr);
            deadline = route_clock() + patience;
        }
        if (!(link = reopen(deadline, error)) && type == POOL_SUBMIT)
            warn_of_doubt(error);
    }
    json_decref(body);
    return reply;
}

struct taker {
    void (*take)(void *context, json_t *row);
    void *context;
};

static void take_rows(void *context, struct frame *frame)
{
    const struct taker *taker = context;
    json_t *rows = json_object_get(frame_body(frame), "rows");

    for (size_t i = 0; i < json_array_size(rows); i++)
        taker->take(taker->context, json_array_get(rows, i));
}

int client_list(int type, json_t *body, void (*take)(void *context, json_t *row), void *context,
                struct error *error)
{
    struct pool_link *link = pool_link_open(error);
    json_t *reply = link ? pool_link_ask(link, type, json_incref(body), NULL, 0, take_rows,
                                         &(struct taker){take, context}, error)
                         : NULL;

    pool_link_close(link);
    json_decref(body);
    json_decref(reply);
    return reply ? 0 : -1;
}

int client_order(int type, json_t *body)
{
    struct error error;
    json_t *reply = client_ask(type, body, &error);

    json_decref(reply);
    return reply ? 0 : client_fail(&error);
}

int client_fail(const struct error *error)
{
    char *text = cell_tame(error->text);

    fflush(stdout);
    fprintf(stderr, "muster: %s\n", text);
    free(text);
    return STATUS_ERROR;
}
