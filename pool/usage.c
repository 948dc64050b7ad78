#include "pool/usage.h"

#include "pool/schedule/scheduler.h"
#include "pool/store.h"

int usage_load(struct pool *pool, struct error *error)
{
    json_t *rows = store_read(pool->store, "SELECT * FROM usage", NULL, error);

    if (!rows)
        return -1;
    for (size_t i = 0; i < json_array_size(rows); i++)
        scheduler_restore_usage(pool->scheduler, json_array_get(rows, i));
    json_decref(rows);
    return 0;
}

void usage_save(struct pool *pool)
{
    json_t *rows = pool->cluster ? scheduler_take_usage(pool->scheduler) : NULL;

    for (size_t i = 0; i < json_array_size(rows); i++)
        store_write(pool->store,
                    "INSERT OR REPLACE INTO usage VALUES (:kind, :name, :core_seconds, :time)",
                    json_incref(json_array_get(rows, i)));
    json_decref(rows);
}
