/* Shares musterd's time among users. In each round of the loop a user's work runs for a few
 * milliseconds, in its order, and the rest waits for the next. */
#pragma once

#include <ev.h>
#include <stddef.h>
#include <sys/types.h>

struct turns;

struct turn {
    void (*run)(void *context, void *item);
    void (*drop)(void *item); /* in its place, when the turns are destroyed; may be NULL */
    void *context;
    void *item;
};

struct turns *turns_create(struct ev_loop *loop);
void turns_destroy(struct turns *turns);

/* Runs it at once, if the user has time left and nothing waiting. */
void turns_take(struct turns *turns, uid_t uid, struct turn turn);

size_t turns_count_waiting(const struct turns *turns, uid_t uid);
