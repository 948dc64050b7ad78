#include "launcher/job/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/uio.h>

#include "base/file.h"
#include "base/memory.h"

enum {
    BUSY_PIPE_SIZE = 1 << 20,
    WRITER_STACK_SIZE = 256 << 10,
};

struct sink {
    struct ev_loop *loop;
    int fd;
    void (*progressed)(void *context);
    void *context;
    ev_async bell;
    pthread_t writer;
    bool started;

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t work;
    struct buffer waiting;
    struct buffer writing; /* the writer's, while it is not empty */
    int failure;
    bool closing;
};

static void *write_all(void *argument)
{
    struct sink *sink = argument;

    pthread_mutex_lock(&sink->lock);
    while (!sink->closing && !sink->failure) {
        if (sink->waiting.size == 0) {
            pthread_cond_wait(&sink->work, &sink->lock);
            continue;
        }
        struct buffer full = sink->waiting;
        sink->waiting = sink->writing;
        sink->writing = full;
        pthread_mutex_unlock(&sink->lock);
        int failure = file_write_fd(sink->fd, full.data, full.size) < 0 ? errno : 0;
        pthread_mutex_lock(&sink->lock);
        sink->writing.size = 0;
        sink->failure = failure;
        if (!sink->closing)
            ev_async_send(sink->loop, &sink->bell);
    }
    pthread_mutex_unlock(&sink->lock);
    return NULL;
}

static void on_bell(struct ev_loop *loop, ev_async *watcher, int events)
{
    const struct sink *sink = watcher->data;

    sink->progressed(sink->context);
}

struct sink *sink_create(struct ev_loop *loop, int fd, void (*progressed)(void *context),
                         void *context)
{
    struct sink *sink = xmalloc(sizeof *sink);

    *sink = (struct sink){loop,
                          fd,
                          progressed,
                          context,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .work = PTHREAD_COND_INITIALIZER};
    ev_async_init(&sink->bell, on_bell);
    sink->bell.data = sink;
    ev_async_start(loop, &sink->bell);
    return sink;
}

void sink_destroy(struct sink *sink)
{
    if (!sink)
        return;
    pthread_mutex_lock(&sink->lock);
    bool stuck = sink->writing.size > 0;
    sink->closing = true;
    pthread_cond_signal(&sink->work);
    pthread_mutex_unlock(&sink->lock);
    ev_async_stop(sink->loop, &sink->bell);
    /* A write that never returns keeps its thread, and the sink, until the process ends. */
    if (stuck) {
        pthread_detach(sink->writer);
        return;
    }
    if (sink->started)
        pthread_join(sink->writer, NULL);
    buffer_release(&sink->waiting);
    buffer_release(&sink->writing);
    free(sink);
}

/* The writer gets no signal but SIGTTOU, by which a terminal holds back a background job. */
static void start_writer(struct sink *sink)
{
    sigset_t blocked;
    sigset_t before;
    pthread_attr_t attributes;

    /* Output comes faster than it is read. A larger pipe, if it is one, saves most wake-ups. */
    if (fcntl(sink->fd, F_GETPIPE_SZ) < BUSY_PIPE_SIZE)
        fcntl(sink->fd, F_SETPIPE_SZ, BUSY_PIPE_SIZE);
    sigfillset(&blocked);
    sigdelset(&blocked, SIGTTOU);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WRITER_STACK_SIZE);
    sink->started = pthread_create(&sink->writer, &attributes, write_all, sink) == 0;
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void sink_write(struct sink *sink, const char *data, size_t size)
{
    pthread_mutex_lock(&sink->lock);
    /* Whatever makes this fail, the writer meets it again. */
    if (!sink->failure && sink->waiting.size + sink->writing.size == 0) {
        ssize_t written =
            pwritev2(sink->fd, &(struct iovec){(void *)data, size}, 1, -1, RWF_NOWAIT);

        data += written > 0 ? written : 0;
        size -= written > 0 ? (size_t)written : 0;
    }
    if (size > 0 && !sink->started && !sink->failure)
        start_writer(sink);
    /* Where no thread can be had, waiting for the reader is better than losing the news of that. */
    if (size > 0 && !sink->failure && !sink->started) {
        sink->failure = file_write_fd(sink->fd, data, size) < 0 ? errno : 0;
        ev_async_send(sink->loop, &sink->bell);
    } else if (size > 0 && !sink->failure) {
        buffer_append(&sink->waiting, data, size);
        pthread_cond_signal(&sink->work);
    }
    pthread_mutex_unlock(&sink->lock);
}

size_t sink_backlog(struct sink *sink)
{
    pthread_mutex_lock(&sink->lock);
    size_t backlog = sink->failure ? 0 : sink->waiting.size + sink->writing.size;
    pthread_mutex_unlock(&sink->lock);
    return backlog;
}

int sink_failure(struct sink *sink)
{
    pthread_mutex_lock(&sink->lock);
    int failure = sink->failure;
    pthread_mutex_unlock(&sink->lock);
    return failure;
}
