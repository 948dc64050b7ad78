#include "launcher/job/terminal.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/memory.h"
#include "launcher/protocol.h"

struct terminal {
    struct job *job;
    struct termios modes;
    ev_signal resized;
};

static void measure(struct request *request)
{
    struct winsize size = {0};

    ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
    request->rows = size.ws_row;
    request->columns = size.ws_col;
}

static void on_resized(struct ev_loop *loop, ev_signal *watcher, int events)
{
    const struct job *job = ((struct terminal *)watcher->data)->job;

    measure(job->request);
    job_send(job, MESSAGE_RESIZE, TO_ALL,
             json_pack("{si si}", "rows", job->request->rows, "columns", job->request->columns),
             NULL, 0);
}

struct terminal *terminal_create(struct job *job)
{
    struct termios modes;

    if (tcgetattr(STDIN_FILENO, &modes) < 0)
        return NULL;
    struct terminal *terminal = xmalloc(sizeof *terminal);
    *terminal = (struct terminal){job, modes};
    cfmakeraw(&modes);
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    measure(job->request);
    ev_signal_init(&terminal->resized, on_resized, SIGWINCH);
    terminal->resized.data = terminal;
    ev_signal_start(job->loop, &terminal->resized);
    return terminal;
}

void terminal_destroy(struct terminal *terminal)
{
    if (!terminal)
        return;
    ev_signal_stop(terminal->job->loop, &terminal->resized);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &terminal->modes);
    free(terminal);
}
