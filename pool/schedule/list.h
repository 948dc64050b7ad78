/* An array of pointers that it does not own, which the caller may keep sorted. A zeroed struct is
 * empty. Removal is quick at both ends. */
#pragma once

#include <stddef.h>

struct list {
    void **items;
    size_t count;
    size_t capacity; /* from `items` on */
    size_t dropped;  /* slots before `items` */
};

/* Compares two items, as strcmp() does. */
typedef int list_order(const void *a, const void *b);

#define LIST_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

void list_add(struct list *list, void *item);
void list_remove_at(struct list *list, size_t index);
void list_release(struct list *list);

/* For a sorted list in which no two items are equal. */
size_t list_position(const struct list *list, const void *key, list_order *order);
void *list_find(const struct list *list, const void *key, list_order *order);
void list_insert(struct list *list, void *item, list_order *order);
/* Does nothing if the item is not there. */
void list_remove(struct list *list, const void *item, list_order *order);
