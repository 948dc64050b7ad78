#include "base/queue.h"

#include <stdlib.h>

#include "base/memory.h"

/* The index is below the capacity. */
static void **slot_at(const struct queue *queue, size_t index)
{
    size_t at = queue->first + index;

    return &queue->slots[at < queue->capacity ? at : at - queue->capacity];
}

void *queue_at(const struct queue *queue, size_t index)
{
    return index < queue->count ? *slot_at(queue, index) : NULL;
}

void queue_push(struct queue *queue, void *item)
{
    if (queue->count >= queue->capacity) {
        struct queue grown = {.count = queue->count, .capacity = 2 * queue->capacity + 4};

        grown.slots = xcalloc(grown.capacity, sizeof *grown.slots);
        for (size_t i = 0; i < queue->count; i++)
            grown.slots[i] = queue_at(queue, i);
        free(queue->slots);
        *queue = grown;
    }
    *slot_at(queue, queue->count++) = item;
}

void *queue_pop(struct queue *queue)
{
    void *item = queue_at(queue, 0);

    if (queue->count > 0) {
        queue->first = (queue->first + 1) % queue->capacity;
        queue->count--;
    }
    return item;
}

void queue_remove(struct queue *queue, const void *item)
{
    size_t at = 0;

    while (at < queue->count && queue_at(queue, at) != item)
        at++;
    if (at == queue->count)
        return;
    for (; at > 0; at--)
        *slot_at(queue, at) = queue_at(queue, at - 1);
    queue_pop(queue);
}

void queue_release(struct queue *queue)
{
    free(queue->slots);
    *queue = (struct queue){0};
}
