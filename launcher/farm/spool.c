#include "launcher/farm/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

enum {
    READ_SIZE = 64 << 10,
    MOST_IN_MEMORY = 256 << 10
};

struct spool {
    struct ev_loop *loop;
    const char *folder;
    ev_io readable;
    int inlet; /* kept open, since the pipe's end would only wake the loop once more */
    int file;
    off_t filed; /* bytes in the file, which come before those in memory */
    off_t taken;
    struct buffer memory;
    int failure;
};

static int open_file(struct spool *spool)
{
    if ((spool->file = file_open_nameless(spool->folder)) < 0)
        spool->failure = errno;
    return spool->file;
}

/* After a failure the rest is dropped, so that the job can end. */
static void take_in(struct spool *spool, size_t most)
{
    struct buffer *memory = &spool->memory;
    ssize_t got = read(spool->readable.fd, buffer_reserve(memory, most), most);

    buffer_commit(memory, got > 0 && !spool->failure ? (size_t)got : 0);
    if (memory->size < MOST_IN_MEMORY || spool->failure ||
        (spool->file < 0 && open_file(spool) < 0))
        return;
    if (file_write_fd(spool->file, memory->data, memory->size) < 0) {
        spool->failure = errno;
        return;
    }
    spool->filed += (off_t)memory->size;
    buffer_drop(memory, memory->size);
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    take_in(watcher->data, READ_SIZE);
}

struct spool *spool_create(struct ev_loop *loop, const char *folder)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return NULL;
    struct spool *spool = xmalloc(sizeof *spool);
    *spool = (struct spool){loop, folder, .inlet = ends[1], .file = -1};
    ev_io_init(&spool->readable, on_readable, ends[0], EV_READ);
    spool->readable.data = spool;
    ev_io_start(loop, &spool->readable);
    return spool;
}

static void close_pipe(struct spool *spool)
{
    if (spool->inlet < 0)
        return;
    ev_io_stop(spool->loop, &spool->readable);
    close(spool->readable.fd);
    close(spool->inlet);
    spool->inlet = -1;
}

void spool_destroy(struct spool *spool)
{
    if (!spool)
        return;
    close_pipe(spool);
    if (spool->file >= 0)
        close(spool->file);
    buffer_release(&spool->memory);
    free(spool);
}

int spool_inlet(const struct spool *spool)
{
    return spool->inlet;
}

int spool_seal(struct spool *spool, struct error *error)
{
    int waiting = 0;

    if (ioctl(spool->readable.fd, FIONREAD, &waiting) == 0 && waiting > 0)
        take_in(spool, (size_t)waiting);
    close_pipe(spool);
    errno = spool->failure;
    return errno ? error_system(error, "lost output, which cannot be kept in %s", spool->folder)
                 : 0;
}

int64_t spool_size(const struct spool *spool)
{
    return spool->filed - spool->taken + (int64_t)spool->memory.size;
}

void spool_read(struct spool *spool, size_t most, struct buffer *piece)
{
    if (spool->taken < spool->filed) {
        size_t wanted = (size_t)MIN((off_t)most, spool->filed - spool->taken);
        ssize_t got = pread(spool->file, buffer_reserve(piece, wanted), wanted, spool->taken);

        buffer_commit(piece, got > 0 ? (size_t)got : 0);
        spool->taken += got > 0 ? got : 0;
    } else if (spool->memory.size > 0) {
        most = MIN(most, spool->memory.size);
        buffer_append(piece, spool->memory.data, most);
        buffer_drop(&spool->memory, most);
    }
}
