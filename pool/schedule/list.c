#include "pool/schedule/list.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static void open_slot(struct list *list, size_t index, void *item)
{
    if (list->count == list->capacity) {
        size_t count = list->count, capacity = 2 * count + 1;
        void **items = xreallocarray(NULL, capacity, sizeof *items);

        if (count)
            memcpy(items, list->items, count * sizeof *items);
        list_release(list);
        *list = (struct list){items, count, capacity};
    }
    memmove(list->items + index + 1, list->items + index, (list->count - index) * sizeof item);
    list->items[index] = item;
    list->count++;
}

void list_add(struct list *list, void *item)
{
    open_slot(list, list->count, item);
}

void list_remove_at(struct list *list, size_t index)
{
    size_t after = --list->count - index;

    if (index >= after) {
        memmove(list->items + index, list->items + index + 1, after * sizeof *list->items);
        return;
    }
    memmove(list->items + 1, list->items, index * sizeof *list->items);
    list->items++;
    list->dropped++;
    list->capacity--;
}

void list_release(struct list *list)
{
    if (list->items)
        free(list->items - list->dropped);
    *list = (struct list){0};
}

size_t list_position(const struct list *list, const void *key, list_order *order)
{
    size_t low = 0, high = list->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (order(list->items[middle], key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void *list_find(const struct list *list, const void *key, list_order *order)
{
    size_t index = list_position(list, key, order);

    return index < list->count && order(list->items[index], key) == 0 ? list->items[index] : NULL;
}

void list_insert(struct list *list, void *item, list_order *order)
{
    open_slot(list, list_position(list, item, order), item);
}

void list_remove(struct list *list, const void *item, list_order *order)
{
    size_t index = list_position(list, item, order);

    if (index < list->count && list->items[index] == item)
        list_remove_at(list, index);
}
