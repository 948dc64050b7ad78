#include "pool/scripts.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/token.h"
#include "base/wire.h"
#include "launcher/pool/protocol.h"
#include "pool/id.h"

/* Takes the reference to the string. */
static json_int_t save_text(struct store *store, json_t *content)
{
    json_t *values =
        json_pack("{sI so}", "digest", (json_int_t)token_digest(json_string_value(content)),
                  "content", content);
    int64_t id = store_read_number(
        store, "SELECT id FROM texts WHERE digest = :digest AND content = :content",
        json_incref(values));

    if (!id)
        id = store_write_number(
            store, "INSERT INTO texts (digest, content) VALUES (:digest, :content) RETURNING id",
            json_incref(values));
    json_decref(values);
    return id;
}

void scripts_save(struct store *store, int64_t number, struct frame *submission)
{
    json_t *settings = json_copy(json_object_get(frame_body(submission), "script"));
    char *variables = json_dumps(json_object_get(settings, "env"), JSON_COMPACT);
    json_int_t environment = save_text(store, json_string_nocheck(variables ? variables : "[]"));
    json_int_t body =
        save_text(store, wire_from_bytes(frame_data(submission), frame_data_size(submission)));

    free(variables);
    json_object_del(settings, "env");
    store_write(store, "INSERT INTO scripts VALUES (:number, :settings, :environment, :body)",
                json_pack("{sI so sI sI}", "number", (json_int_t)number, "settings", settings,
                          "environment", environment, "body", body));
}

void scripts_forget(struct store *store, int64_t number)
{
    store_write(store, "DELETE FROM scripts WHERE number = :number",
                json_pack("{sI}", "number", (json_int_t)number));
}

struct frame *scripts_load(struct store *store, int64_t number, struct error *error)
{
    struct id id = {number, ID_NONE, ID_NONE};
    json_t *rows = store_read(store,
                              "SELECT settings AS script_json,"
                              " (SELECT content FROM texts WHERE id = environment) AS env_json,"
                              " (SELECT content FROM texts WHERE id = body) AS body"
                              " FROM scripts WHERE number = :number",
                              id_to_row(id), error);
    json_t *row = json_array_get(rows, 0);
    json_t *script = json_object_get(row, "script");
    struct frame *frame = NULL;

    if (script) {
        size_t size;
        char *body = wire_to_bytes(json_object_get(row, "body"), &size);

        json_object_set(script, "env", json_object_get(row, "env"));
        frame =
            frame_create(POOL_STORE, 0, 0,
                         json_pack("{so sO}", "key", id_to_json(id), "script", script), body, size);
        free(body);
    } else if (rows) {
        error_set(error, "its script is missing from the pool's database");
    }
    json_decref(rows);
    return frame;
}
