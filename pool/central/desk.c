#include "pool/central/desk.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/frame.h"
#include "base/memory.h"
#include "base/wire.h"
#include "pool/central/tables.h"

struct desk {
    const struct config_database *settings;
    const char *password;
    struct postgres *postgres;
};

/* What is not UTF-8 reads as Latin-1. PostgreSQL takes no NUL. */
static json_t *to_unicode(const json_t *string)
{
    char *bytes = wire_to_text(string);
    json_t *text = json_string(bytes);

    free(bytes);
    return text ? text : json_string(json_string_value(string));
}

static json_t *to_wire(const json_t *string)
{
    return wire_from_text(json_string_value(string));
}

static void recode(json_t *value, json_t *(*convert)(const json_t *string))
{
    for (size_t i = 0; i < json_array_size(value); i++)
        if (json_is_string(json_array_get(value, i)))
            json_array_set_new(value, i, convert(json_array_get(value, i)));
        else
            recode(json_array_get(value, i), convert);
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        if (json_is_string(json_object_iter_value(at)))
            json_object_iter_set_new(value, at, convert(json_object_iter_value(at)));
        else
            recode(json_object_iter_value(at), convert);
}

static void hang_up(struct desk *desk)
{
    postgres_close(desk->postgres);
    desk->postgres = NULL;
}

static int call_up(struct desk *desk, struct error *error)
{
    desk->postgres = postgres_open(desk->settings, desk->password, error);
    if (desk->postgres && tables_prepare(desk->postgres, error) < 0)
        hang_up(desk);
    return desk->postgres ? 0 : -1;
}

/* A connection that was kept may have broken meanwhile, so a failure on one is tried on a new one.
 */
static char *run(struct desk *desk, const char *sql, const char *parameter, struct error *error)
{
    char *text = desk->postgres ? postgres_run(desk->postgres, sql, parameter, error) : NULL;

    if (text || (desk->postgres && postgres_is_connected(desk->postgres)))
        return text;
    hang_up(desk);
    return call_up(desk, error) < 0 ? NULL : postgres_run(desk->postgres, sql, parameter, error);
}

static json_t *answer(struct desk *desk, json_t *errand)
{
    struct error error;
    json_error_t flaw;

    recode(json_object_get(errand, "parameter"), to_unicode);
    char *parameter = xcheck(json_dumps(json_object_get(errand, "parameter"), JSON_COMPACT));
    char *text = run(desk, wire_name(errand, "sql"), parameter, &error);
    json_t *value = !text ? NULL : *text ? json_loads(text, 0, &flaw) : json_null();

    if (text && !value)
        error_set(&error, "its answer cannot be read: %s", flaw.text);
    free(text);
    free(parameter);
    recode(value, to_wire);
    return value ? json_pack("{so}", "value", value)
                 : json_pack("{so sb}", "error", wire_from_text(error.text), "unreachable",
                             !desk->postgres);
}

static struct frame *receive(int fd)
{
    struct frame_reader reader = {0};
    struct frame *frame = NULL;

    while (!frame) {
        size_t wanted;
        char *space = frame_reader_space(&reader, &wanted);
        ssize_t got = read(fd, space, wanted);

        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0 || frame_reader_advance(&reader, (size_t)got, &frame, &(struct error){0}) < 0)
            break;
    }
    frame_reader_release(&reader);
    return frame;
}

void desk_serve(int fd, const struct config_database *settings, const char *password)
{
    struct desk desk = {settings, password};

    for (struct frame *errand; (errand = receive(fd)); frame_unref(errand)) {
        struct frame *reply = frame_create(0, 0, 0, answer(&desk, frame_body(errand)), NULL, 0);

        file_write_fd(fd, frame_bytes(reply), frame_size(reply));
        frame_unref(reply);
    }
    hang_up(&desk);
}
