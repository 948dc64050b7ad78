#include "launcher/node/shelf.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/wire.h"

/* A key is a number or a text. */
struct item {
    int64_t number;
    const char *text;
    struct frame *frame;
};

static int compare_items(const void *first, const void *second)
{
    const struct item *a = first;
    const struct item *b = second;

    return a->number != b->number ? (a->number > b->number ? 1 : -1) : strcmp(a->text, b->text);
}

static struct item item_of(const json_t *body)
{
    return (struct item){wire_int64(body, "key"), wire_name(body, "key")};
}

static struct item *find_item(const struct shelf *shelf, const json_t *body)
{
    struct item wanted = item_of(body);
    struct item **found = tfind(&wanted, &shelf->tree, compare_items);

    return found ? *found : NULL;
}

static void destroy_item(void *item)
{
    frame_unref(((struct item *)item)->frame);
    free(item);
}

void shelf_put(struct shelf *shelf, struct frame *frame)
{
    struct item *item = xmalloc(sizeof *item);

    *item = item_of(frame_body(frame));
    item->frame = frame_ref(frame);
    shelf_remove(shelf, frame_body(frame));
    xcheck(tsearch(item, &shelf->tree, compare_items));
}

struct frame *shelf_find(const struct shelf *shelf, const json_t *body)
{
    const struct item *item = find_item(shelf, body);

    return item ? item->frame : NULL;
}

void shelf_remove(struct shelf *shelf, const json_t *body)
{
    struct item *item = find_item(shelf, body);

    if (!item)
        return;
    tdelete(item, &shelf->tree, compare_items);
    destroy_item(item);
}

void shelf_release(struct shelf *shelf)
{
    tdestroy(shelf->tree, destroy_item);
    shelf->tree = NULL;
}
