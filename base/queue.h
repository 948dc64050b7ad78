/* A first-in, first-out queue of pointers that it does not own. A zeroed struct is empty. */
#pragma once

#include <stddef.h>

struct queue {
    void **slots;
    size_t first;
    size_t count;
    size_t capacity;
};

void queue_push(struct queue *queue, void *item);

/* Both give NULL past the end. */
void *queue_pop(struct queue *queue);
void *queue_at(const struct queue *queue, size_t index);

/* Takes the item out, if it is there. That is quick near the front. */
void queue_remove(struct queue *queue, const void *item);
void queue_release(struct queue *queue);
