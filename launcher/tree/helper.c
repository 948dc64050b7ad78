#include "launcher/tree/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/memory.h"
#include "launcher/process.h"
#include "launcher/usage/reaper.h"

enum {
    KEPT_BYTES = 2048,
    KEPT_LINES = 3
};

struct helper {
    struct ev_loop *loop;
    char *name;
    ev_child process;
    ev_io complaints;
    struct buffer words;
    void (*ended)(void *context);
    void *context;
};

static void on_complaints(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct helper *helper = watcher->data;
    char bytes[16384];
    ssize_t got = read(watcher->fd, bytes, sizeof bytes);

    if (got > 0)
        buffer_append(&helper->words, bytes, (size_t)got);
    else if (got == 0)
        ev_io_stop(loop, watcher);
    if (helper->words.size > KEPT_BYTES)
        buffer_drop(&helper->words, helper->words.size - KEPT_BYTES);
}

static void on_end(struct ev_loop *loop, ev_child *watcher, int events)
{
    struct helper *helper = watcher->data;

    reaper_stop(loop, watcher);
    helper->ended(helper->context);
}

/* The ends of three pipes: this process's, then the helper's. */
static int open_pipes(int own[3], int other[3])
{
    for (int i = 0; i < 3; i++) {
        int ends[2];

        if (pipe2(ends, O_CLOEXEC) < 0)
            return -1;
        own[i] = ends[i == 0];
        other[i] = ends[i != 0];
        fcntl(own[i], F_SETFL, O_NONBLOCK);
    }
    return 0;
}

static void close_all(const int fds[3])
{
    for (int i = 0; i < 3; i++)
        if (fds[i] >= 0)
            close(fds[i]);
}

struct helper *helper_start(struct ev_loop *loop, const struct strv *argv, char *const *env,
                            bool lasting, int *in, int *out, void (*ended)(void *context),
                            void *context, struct error *error)
{
    char *path = file_find_program(argv->items[0], getenv("PATH"), ".");
    struct process_setting setting = {path,
                                      argv->items,
                                      env,
                                      .stdio = {-1, -1, -1},
                                      .new_session = true,
                                      .outlives_parent = lasting};
    int own[3] = {-1, -1, -1};
    pid_t pid = path && open_pipes(own, setting.stdio) == 0 ? process_start(&setting) : -1;

    if (pid < 0)
        error_system(error, "cannot run %s", argv->items[0]);
    close_all(setting.stdio);
    free(path);
    if (pid < 0) {
        close_all(own);
        return NULL;
    }
    struct helper *helper = xmalloc(sizeof *helper);
    *helper = (struct helper){loop, xstrdup(basename(argv->items[0])), .ended = ended,
                              .context = context};
    ev_child_init(&helper->process, on_end, pid, 0);
    ev_io_init(&helper->complaints, on_complaints, own[2], EV_READ);
    helper->process.data = helper->complaints.data = helper;
    reaper_start(loop, &helper->process);
    ev_io_start(loop, &helper->complaints);
    *out = own[0];
    *in = own[1];
    return helper;
}

pid_t helper_pid(const struct helper *helper)
{
    return ev_is_active(&helper->process) && !ev_is_pending(&helper->process) ? helper->process.pid
                                                                              : 0;
}

void helper_destroy(struct helper *helper)
{
    if (!helper)
        return;
    if (helper_pid(helper))
        kill(helper_pid(helper), SIGKILL);
    reaper_stop(helper->loop, &helper->process);
    ev_io_stop(helper->loop, &helper->complaints);
    close(helper->complaints.fd);
    buffer_release(&helper->words);
    free(helper->name);
    free(helper);
}

char *helper_explain(struct helper *helper)
{
    struct strv lines = {0};
    struct buffer text = {0};

    on_complaints(helper->loop, &helper->complaints, EV_READ);
    strv_split(&lines, helper->words.data, "\r\n");
    for (size_t i = lines.count > KEPT_LINES ? lines.count - KEPT_LINES : 0; i < lines.count; i++)
        buffer_printf(&text, "%s%s", text.size ? " / " : "", lines.items[i]);
    if (text.size == 0 && !helper_pid(helper)) {
        char *end = process_describe_end(helper->process.rstatus);

        buffer_printf(&text, "%s %s", helper->name, end);
        free(end);
    }
    strv_release(&lines);
    return buffer_take(&text);
}
