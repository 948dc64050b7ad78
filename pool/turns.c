#include "pool/turns.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/queue.h"
#include "pool/schedule/list.h"

#define TURN_SECONDS 0.005

/* The most that one long piece of work is held against its user. */
#define MOST_DEBT 1.0

struct taker {
    uid_t uid;
    double spent;
    struct queue waiting;
};

struct turns {
    struct ev_loop *loop;
    struct list takers; /* those who have spent or wait, by uid */
    ev_timer next;
};

static void run(struct taker *taker, struct turn turn)
{
    double start = ev_time();

    turn.run(turn.context, turn.item);
    taker->spent += fmin(fmax(ev_time() - start, 0), MOST_DEBT);
}

static void serve(struct taker *taker)
{
    taker->spent = fmax(taker->spent - TURN_SECONDS, 0);
    while (taker->spent < TURN_SECONDS && taker->waiting.count > 0) {
        struct turn *turn = queue_pop(&taker->waiting);

        run(taker, *turn);
        free(turn);
    }
}

static void destroy_taker(struct taker *taker)
{
    for (struct turn *turn; (turn = queue_pop(&taker->waiting)); free(turn))
        if (turn->drop)
            turn->drop(turn->item);
    queue_release(&taker->waiting);
    free(taker);
}

static void on_next(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct turns *turns = watcher->data;

    for (size_t i = 0; i < turns->takers.count;) {
        struct taker *taker = turns->takers.items[i];

        serve(taker);
        if (taker->spent > 0 || taker->waiting.count > 0) {
            i++;
        } else {
            list_remove_at(&turns->takers, i);
            destroy_taker(taker);
        }
    }
    if (turns->takers.count > 0)
        ev_timer_start(loop, watcher);
}

struct turns *turns_create(struct ev_loop *loop)
{
    struct turns *turns = xcalloc(1, sizeof *turns);

    turns->loop = loop;
    ev_timer_init(&turns->next, on_next, 0, 0);
    turns->next.data = turns;
    return turns;
}

void turns_destroy(struct turns *turns)
{
    if (!turns)
        return;
    ev_timer_stop(turns->loop, &turns->next);
    for (size_t i = 0; i < turns->takers.count; i++)
        destroy_taker(turns->takers.items[i]);
    list_release(&turns->takers);
    free(turns);
}

static int compare_uids(const void *a, const void *b)
{
    return LIST_COMPARE(((const struct taker *)a)->uid, ((const struct taker *)b)->uid);
}

static struct taker *find(const struct turns *turns, uid_t uid)
{
    return list_find(&turns->takers, &(struct taker){uid}, compare_uids);
}

void turns_take(struct turns *turns, uid_t uid, struct turn turn)
{
    struct taker *taker = find(turns, uid);

    if (!taker) {
        taker = xmalloc(sizeof *taker);
        *taker = (struct taker){uid};
        list_insert(&turns->takers, taker, compare_uids);
    }
    ev_timer_start(turns->loop, &turns->next);
    if (taker->spent < TURN_SECONDS && taker->waiting.count == 0) {
        run(taker, turn);
        return;
    }
    struct turn *kept = xmalloc(sizeof *kept);

    *kept = turn;
    queue_push(&taker->waiting, kept);
}

size_t turns_count_waiting(const struct turns *turns, uid_t uid)
{
    const struct taker *taker = find(turns, uid);

    return taker ? taker->waiting.count : 0;
}
