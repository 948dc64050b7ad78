#include "launcher/inspect/errand.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "launcher/usage/reaper.h"

enum {
    CHUNK = 64 << 10
};

struct errand {
    struct ev_loop *loop;
    ev_child process;
    ev_io readable;
    struct buffer output;
};

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct errand *errand = watcher->data;
    ssize_t got = read(watcher->fd, buffer_reserve(&errand->output, CHUNK), CHUNK);

    if (got > 0)
        buffer_commit(&errand->output, (size_t)got);
    else
        ev_io_stop(loop, watcher);
}

static void on_end(struct ev_loop *loop, ev_child *watcher, int events)
{
    reaper_stop(loop, watcher);
}

static void close_others(int out, const int *kept, size_t kept_count)
{
    DIR *descriptors = opendir("/proc/self/fd");

    for (struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        bool stays = fd == out || fd == dirfd(descriptors);

        for (size_t i = 0; i < kept_count; i++)
            stays |= fd == kept[i];
        if (!stays)
            close(fd);
    }
    if (descriptors)
        closedir(descriptors);
}

/* A session of its own has its own share of the CPUs, where the kernel groups by session. */
static void run(errand_fn *work, void *context, int out)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "muster-errand");
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    setsid();
    char *text = json_dumps(work(context, out), JSON_COMPACT);
    if (text)
        file_write_fd(out, text, strlen(text));
    close(out);
    _exit(0);
}

struct errand *errand_start(struct ev_loop *loop, errand_fn *work, void *context, const int *kept,
                            size_t kept_count)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return NULL;
    pid_t pid = fork();
    if (pid == 0) {
        close_others(ends[1], kept, kept_count);
        run(work, context, ends[1]);
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return NULL;
    }
    struct errand *errand = xmalloc(sizeof *errand);
    *errand = (struct errand){loop};
    ev_child_init(&errand->process, on_end, pid, 0);
    ev_io_init(&errand->readable, on_readable, ends[0], EV_READ);
    errand->readable.data = errand;
    reaper_start(loop, &errand->process);
    ev_io_start(loop, &errand->readable);
    return errand;
}

void errand_destroy(struct errand *errand)
{
    if (!errand)
        return;
    if (ev_is_active(&errand->process) && !ev_is_pending(&errand->process))
        kill(errand->process.pid, SIGKILL);
    reaper_stop(errand->loop, &errand->process);
    ev_io_stop(errand->loop, &errand->readable);
    close(errand->readable.fd);
    buffer_release(&errand->output);
    free(errand);
}

bool errand_has_progressed(const struct errand *errand)
{
    return errand->output.size > 0;
}

bool errand_is_over(const struct errand *errand)
{
    return !ev_is_active(&errand->readable);
}

json_t *errand_result(const struct errand *errand)
{
    return json_loadb(errand->output.data, errand->output.size, 0, NULL);
}
