#include "pmix-server/mailbox.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/queue.h"

struct mailbox {
    struct ev_loop *loop;
    void (*deliver)(void *item);
    ev_async bell;
    pthread_mutex_t lock;
    struct queue items;
};

static void *take(struct mailbox *mailbox)
{
    pthread_mutex_lock(&mailbox->lock);
    void *item = queue_pop(&mailbox->items);
    pthread_mutex_unlock(&mailbox->lock);
    return item;
}

void mailbox_drain(struct mailbox *mailbox)
{
    for (void *item; (item = take(mailbox));)
        mailbox->deliver(item);
}

static void on_bell(struct ev_loop *loop, ev_async *watcher, int events)
{
    mailbox_drain(watcher->data);
}

struct mailbox *mailbox_create(struct ev_loop *loop, void (*deliver)(void *item))
{
    struct mailbox *mailbox = xcalloc(1, sizeof *mailbox);

    mailbox->loop = loop;
    mailbox->deliver = deliver;
    pthread_mutex_init(&mailbox->lock, NULL);
    ev_async_init(&mailbox->bell, on_bell);
    mailbox->bell.data = mailbox;
    ev_async_start(loop, &mailbox->bell);
    return mailbox;
}

void mailbox_destroy(struct mailbox *mailbox, void (*discard)(void *item))
{
    if (!mailbox)
        return;
    mailbox->deliver = discard;
    mailbox_drain(mailbox);
    ev_async_stop(mailbox->loop, &mailbox->bell);
    queue_release(&mailbox->items);
    pthread_mutex_destroy(&mailbox->lock);
    free(mailbox);
}

void mailbox_post(struct mailbox *mailbox, void *item)
{
    pthread_mutex_lock(&mailbox->lock);
    queue_push(&mailbox->items, item);
    pthread_mutex_unlock(&mailbox->lock);
    ev_async_send(mailbox->loop, &mailbox->bell);
}
