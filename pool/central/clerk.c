#include "pool/central/clerk.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/usage/reaper.h"
#include "pool/central/desk.h"

#define PATIENCE_SECONDS 25.0 /* a little more than a statement gets from the server */

struct errand {
    struct frame *frame;
    clerk_done_fn *done; /* NULL once it is cancelled */
    void *context;
};

struct clerk {
    struct ev_loop *loop;
    const struct config_database *settings;
    const char *password;
    struct channel *channel; /* while there is a process */
    ev_child process;
    struct queue errands;
    bool is_busy; /* with the first of them */
    ev_timer next;
    ev_timer patience;
};

static void dismiss(struct clerk *clerk)
{
    if (ev_is_active(&clerk->process)) {
        reaper_stop(clerk->loop, &clerk->process);
        kill(clerk->process.pid, SIGKILL);
        waitpid(clerk->process.pid, NULL, 0);
    }
    channel_destroy(clerk->channel);
    clerk->channel = NULL;
    clerk->is_busy = false;
    ev_timer_stop(clerk->loop, &clerk->patience);
}

static void conclude(struct errand *errand, json_t *value, const struct error *error)
{
    if (errand->done)
        errand->done(errand->context, value, error);
    frame_unref(errand->frame);
    free(errand);
}

/* Those that wait would only meet the same, one after the other. */
static void fail_all(struct clerk *clerk, const char *why)
{
    struct error error;

    error_set(&error, "%s", why);
    dismiss(clerk);
    for (size_t left = clerk->errands.count; left > 0; left--)
        conclude(queue_pop(&clerk->errands), NULL, &error);
}

static void on_answer(void *context, struct frame *frame)
{
    struct clerk *clerk = context;
    json_t *value = json_object_get(frame_body(frame), "value");
    char *why = wire_text(frame_body(frame), "error");
    struct error error;

    error_set(&error, "%s", why ? why : "");
    free(why);
    clerk->is_busy = false;
    ev_timer_stop(clerk->loop, &clerk->patience);
    ev_timer_start(clerk->loop, &clerk->next);
    if (wire_bool(frame_body(frame), "unreachable"))
        fail_all(clerk, error.text);
    else
        conclude(queue_pop(&clerk->errands), value, value ? NULL : &error);
}

static void on_closed(void *context, const char *why)
{
    fail_all(context, "the process that talks to it has ended");
}

static void on_reaped(struct ev_loop *loop, ev_child *watcher, int events)
{
    reaper_stop(loop, watcher);
}

static void on_patience(struct ev_loop *loop, ev_timer *watcher, int events)
{
    fail_all(watcher->data, "it does not answer");
}

static int hire(struct clerk *clerk, struct error *error)
{
    pid_t parent = getpid();
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_system(error, "cannot make a socket");
    pid_t pid = fork();

    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_NAME, "muster-clerk");
        if (getppid() == parent && dup2(ends[1], STDIN_FILENO) == STDIN_FILENO) {
            syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
            desk_serve(STDIN_FILENO, clerk->settings, clerk->password);
        }
        _exit(0);
    }
    if (pid < 0) {
        error_system(error, "cannot start a process");
        close(ends[0]);
    } else {
        ev_child_init(&clerk->process, on_reaped, pid, 0);
        reaper_start(clerk->loop, &clerk->process);
        clerk->channel = channel_create(clerk->loop, ends[0], ends[0],
                                        (struct channel_owner){on_answer, on_closed, clerk});
    }
    close(ends[1]);
    return pid < 0 ? -1 : 0;
}

static void on_next(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct clerk *clerk = watcher->data;
    struct errand *errand;
    struct error error;

    if (clerk->is_busy)
        return;
    while ((errand = queue_at(&clerk->errands, 0)) && !errand->done)
        conclude(queue_pop(&clerk->errands), NULL, NULL);
    if (!errand)
        return;
    if (!clerk->settings->host) {
        fail_all(clerk, "it is no longer configured");
    } else if (!clerk->channel && hire(clerk, &error) < 0) {
        fail_all(clerk, error.text);
    } else {
        clerk->is_busy = true;
        ev_timer_again(loop, &clerk->patience);
        channel_send(clerk->channel, errand->frame);
    }
}

struct clerk *clerk_create(struct ev_loop *loop)
{
    struct clerk *clerk = xcalloc(1, sizeof *clerk);

    clerk->loop = loop;
    ev_timer_init(&clerk->next, on_next, 0, 0);
    ev_timer_init(&clerk->patience, on_patience, 0, PATIENCE_SECONDS);
    clerk->next.data = clerk->patience.data = clerk;
    return clerk;
}

void clerk_destroy(struct clerk *clerk)
{
    if (!clerk)
        return;
    dismiss(clerk);
    ev_timer_stop(clerk->loop, &clerk->next);
    for (struct errand *errand; (errand = queue_pop(&clerk->errands)); free(errand))
        frame_unref(errand->frame);
    queue_release(&clerk->errands);
    free(clerk);
}

void clerk_configure(struct clerk *clerk, const struct config_database *settings,
                     const char *password)
{
    clerk->settings = settings;
    clerk->password = password;
    dismiss(clerk);
    ev_timer_start(clerk->loop, &clerk->next);
}

void clerk_ask(struct clerk *clerk, const char *sql, json_t *parameter, clerk_done_fn *done,
               void *context)
{
    struct errand *errand = xmalloc(sizeof *errand);
    json_t *body = json_pack("{ss so}", "sql", sql, "parameter", parameter);

    *errand = (struct errand){frame_create(0, 0, 0, body, NULL, 0), done, context};
    queue_push(&clerk->errands, errand);
    ev_timer_start(clerk->loop, &clerk->next);
}

void clerk_cancel(struct clerk *clerk, const void *context)
{
    for (size_t i = 0; i < clerk->errands.count; i++) {
        struct errand *errand = queue_at(&clerk->errands, i);

        if (errand->context == context)
            errand->done = NULL;
    }
}
