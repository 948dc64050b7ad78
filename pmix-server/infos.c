#include "pmix-server/infos.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "pmix-server/library.h"

static pmix_info_t *append(struct infos *infos)
{
    infos->items = xextend(infos->items, infos->count, sizeof *infos->items);
    return &infos->items[infos->count++];
}

void infos_add(struct infos *infos, const char *key, const void *value, pmix_data_type_t type)
{
    libpmix.Info_load(append(infos), key, value, type);
}

void infos_add_text(struct infos *infos, const char *key, const char *text)
{
    infos_add(infos, key, text, PMIX_STRING);
}

void infos_add_flag(struct infos *infos, const char *key)
{
    infos_add(infos, key, &(bool){true}, PMIX_BOOL);
}

void infos_add_u32(struct infos *infos, const char *key, int number)
{
    infos_add(infos, key, &(uint32_t){(uint32_t)number}, PMIX_UINT32);
}

void infos_add_u16(struct infos *infos, const char *key, int number)
{
    infos_add(infos, key, &(uint16_t){(uint16_t)number}, PMIX_UINT16);
}

void infos_nest(struct infos *infos, const char *key, struct infos *inner)
{
    pmix_info_t *item = append(infos);

    snprintf(item->key, sizeof item->key, "%s", key);
    item->value.type = PMIX_DATA_ARRAY;
    item->value.data.darray = xmalloc(sizeof(pmix_data_array_t));
    *item->value.data.darray =
        (pmix_data_array_t){.type = PMIX_INFO, .size = inner->count, .array = inner->items};
    *inner = (struct infos){0};
}

void infos_release(struct infos *infos)
{
    for (size_t i = 0; i < infos->count; i++)
        libpmix.Value_destruct(&infos->items[i].value);
    free(infos->items);
    *infos = (struct infos){0};
}

const pmix_value_t *infos_find(const pmix_info_t *items, size_t count, const char *key)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(items[i].key, key) == 0)
            return &items[i].value;
    return NULL;
}

const char *infos_text(const pmix_info_t *items, size_t count, const char *key)
{
    const pmix_value_t *value = infos_find(items, count, key);

    return value && value->type == PMIX_STRING ? value->data.string : NULL;
}

bool infos_flag(const pmix_info_t *items, size_t count, const char *key)
{
    const pmix_value_t *value = infos_find(items, count, key);

    return value && (value->type != PMIX_BOOL || value->data.flag);
}

int infos_number(const pmix_info_t *items, size_t count, const char *key)
{
    const pmix_value_t *value = infos_find(items, count, key);

    if (value &&
        (value->type == PMIX_INT || value->type == PMIX_INT32 || value->type == PMIX_UINT32))
        return value->data.int32;
    return 0;
}

pmix_proc_t infos_proc(const char *world, pmix_rank_t rank)
{
    pmix_proc_t proc = {.rank = rank};

    snprintf(proc.nspace, sizeof proc.nspace, "%s", world);
    return proc;
}
