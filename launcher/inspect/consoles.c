#include "launcher/inspect/consoles.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/env.h"
#include "base/file.h"
#include "base/knob.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/inspect/machine.h"
#include "launcher/process.h"
#include "launcher/protocol.h"

#define POLL 0.005
#define HALT_PATIENCE 2.0

enum {
    CHUNK = 32 << 10,
    MOST_LAST_CHUNKS = 32
};

struct console {
    struct consoles *consoles;
    struct frame *order;
    int visitor;
    pid_t target;
    bool holds_target;
    ev_timer starter;
    ev_tstamp began;
    ev_child debugger;
    int other_end; /* until the debugger has it */
    ev_io readable;
    ev_io writable;
    struct buffer input;
    bool input_ends;
};

struct consoles {
    const struct node *node;
    struct halts *halts;
    struct queue open;
    ev_tstamp last_closed;
};

static void show(const struct node *node, struct frame *order, json_t *body, const char *data,
                 size_t size)
{
    json_object_set(body, "visitor", json_object_get(frame_body(order), "visitor"));
    tree_say(node->tree, MESSAGE_SCREEN, frame_from(order), body, data, size);
}

static void refuse(const struct node *node, struct frame *order, const struct error *error)
{
    show(node, order, json_pack("{so}", "error", wire_from_text(error->text)), NULL, 0);
}

static void release_target(struct console *console)
{
    if (console->holds_target)
        halts_release(console->consoles->halts, console->target);
    console->holds_target = false;
}

/* gdb takes SIGTERM as the order to detach and quit. */
static void close_console(struct console *console)
{
    struct ev_loop *loop = console->consoles->node->loop;

    if (ev_is_active(&console->debugger) && !ev_is_pending(&console->debugger))
        kill(console->debugger.pid, SIGTERM);
    release_target(console);
    reaper_stop(loop, &console->debugger);
    ev_timer_stop(loop, &console->starter);
    ev_io_stop(loop, &console->readable);
    ev_io_stop(loop, &console->writable);
    close(console->readable.fd);
    if (console->other_end >= 0)
        close(console->other_end);
    console->consoles->last_closed = ev_now(loop);
    queue_remove(&console->consoles->open, console);
    frame_unref(console->order);
    buffer_release(&console->input);
    free(console);
}

static bool show_output(const struct console *console)
{
    char bytes[CHUNK];
    ssize_t got = read(console->readable.fd, bytes, sizeof bytes);

    if (got > 0)
        show(console->consoles->node, console->order, json_object(), bytes, (size_t)got);
    return got > 0;
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    errno = 0;
    if (show_output(watcher->data) || errno != EAGAIN)
        ev_io_stop(loop, watcher);
}

static void on_writable(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct console *console = watcher->data;
    ssize_t written = write(watcher->fd, console->input.data, console->input.size);

    if (console->input.size > 0 && (written >= 0 || errno != EAGAIN))
        buffer_drop(&console->input, written < 0 ? console->input.size : (size_t)written);
    if (console->input.size > 0)
        return;
    ev_io_stop(loop, watcher);
    if (console->input_ends)
        shutdown(watcher->fd, SHUT_WR);
}

static void on_ended(struct ev_loop *loop, ev_child *watcher, int events)
{
    struct console *console = watcher->data;
    int status = watcher->rstatus;

    reaper_stop(loop, watcher);
    for (int i = 0; i < MOST_LAST_CHUNKS && show_output(console); i++)
        continue;
    show(console->consoles->node, console->order,
         json_pack("{si}", "status",
                   WIFSIGNALED(status) ? STATUS_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status)),
         NULL, 0);
    close_console(console);
}

/* It runs in the job's environment, and in the rank's directory. */
static int start_debugger(struct console *console, struct error *error)
{
    const struct node *node = console->consoles->node;
    const json_t *order = frame_body(console->order);
    char *directory = xasprintf("/proc/%d/cwd", console->target);
    char *term = wire_to_text(json_object_get(order, "term"));
    struct strv argv = {0};
    struct strv env = {0};
    int end = console->other_end;

    wire_to_strv(json_object_get(order, "argv"), &argv);
    strv_add(&argv, "-p");
    strv_addf(&argv, "%d", console->target);
    strv_add_all(&env, node->request->env.items);
    env_set(&env, "TERM", "%s", term ? term : "dumb");
    char *path = file_find_program(argv.items[0], env_get(&env, "PATH"), directory);
    pid_t pid = path ? process_start(&(struct process_setting){
                           path, argv.items, env.items, directory, .stdio = {end, end, end},
                           .new_session = true, .takes_terminal = term != NULL})
                     : -1;
    if (pid < 0) {
        error_system(error, "cannot run %s on %s", argv.items[0], node->name);
    } else {
        ev_child_set(&console->debugger, pid, 0);
        reaper_start(node->loop, &console->debugger);
    }
    close(end);
    console->other_end = -1;
    free(path);
    strv_release(&env);
    strv_release(&argv);
    free(term);
    free(directory);
    return pid < 0 ? -1 : 0;
}

static void on_starter(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct console *console = watcher->data;
    enum halt_state state =
        console->holds_target ? halts_state(console->consoles->halts, console->target) : HALT_GONE;
    struct error error;

    if (state == HALT_PENDING && ev_now(loop) - console->began < HALT_PATIENCE)
        return;
    ev_timer_stop(loop, watcher);
    if (state == HALT_STILL)
        machine_admit_tracers(console->target);
    release_target(console);
    if (state == HALT_PENDING)
        error_set(&error, "the rank does not stop, so no debugger can attach");
    if (state == HALT_PENDING || start_debugger(console, &error) < 0) {
        refuse(console->consoles->node, console->order, &error);
        close_console(console);
    }
}

static int open_ends(bool is_terminal, int ends[2], struct error *error)
{
    if ((is_terminal ? openpty(&ends[0], &ends[1], NULL, NULL, NULL)
                     : socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) < 0)
        return error_system(error, "cannot make a terminal for the debugger");
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    return fcntl(ends[0], F_SETFL, O_NONBLOCK);
}

/* Under Yama the debugger, which is no ancestor of the rank, needs the rank's consent. */
static struct console *open_console(struct consoles *consoles, const struct relative *target,
                                    struct frame *order, const int ends[2])
{
    struct ev_loop *loop = consoles->node->loop;
    struct console *console = xmalloc(sizeof *console);

    *console =
        (struct console){consoles,    frame_ref(order),      wire_int(frame_body(order), "visitor"),
                         target->pid, .began = ev_now(loop), .other_end = ends[1]};
    console->holds_target =
        knob_number("/proc/sys/kernel/yama", "ptrace_scope") == 1 && geteuid() != 0 &&
        halts_request(consoles->halts, target->pid, target->parent == getpid()) == 0;
    ev_timer_init(&console->starter, on_starter, POLL, POLL);
    ev_init(&console->debugger, on_ended);
    ev_io_init(&console->readable, on_readable, ends[0], EV_READ);
    ev_io_init(&console->writable, on_writable, ends[0], EV_WRITE);
    console->starter.data = console->debugger.data = console;
    console->readable.data = console->writable.data = console;
    ev_timer_start(loop, &console->starter);
    ev_io_start(loop, &console->readable);
    queue_push(&consoles->open, console);
    return console;
}

static struct console *take_order(struct consoles *consoles, const struct company *company,
                                  struct frame *order)
{
    json_t *unused = json_object();
    size_t count;
    struct subject *subject =
        subjects_find(consoles->node, company, frame_body(order), unused, &count);
    struct console *console = NULL;
    struct error error;
    int ends[2];

    if (count != 1)
        error_set(&error, "the rank has ended");
    else if (subject->process.state == 'D')
        error_set(&error, "the rank is blocked in the kernel (state D), so no debugger can attach");
    else if (open_ends(json_is_string(json_object_get(frame_body(order), "term")), ends, &error) ==
             0)
        console = open_console(consoles, &subject->process, order, ends);
    if (!console)
        refuse(consoles->node, order, &error);
    free(subject);
    json_decref(unused);
    return console;
}

void consoles_receive(struct consoles *consoles, const struct company *company, struct frame *keys)
{
    const json_t *body = frame_body(keys);
    struct console *console;

    for (size_t i = 0;
         (console = queue_at(&consoles->open, i)) && console->visitor != wire_int(body, "visitor");)
        i++;
    if (!console && json_object_get(body, "argv"))
        console = take_order(consoles, company, keys);
    if (!console)
        return;
    if (wire_bool(body, "gone")) {
        close_console(console);
        return;
    }
    if (json_object_get(body, "rows"))
        ioctl(console->readable.fd, TIOCSWINSZ,
              &(struct winsize){(unsigned short)wire_int(body, "rows"),
                                (unsigned short)wire_int(body, "columns")});
    if (wire_bool(body, "more"))
        ev_io_start(consoles->node->loop, &console->readable);
    if (wire_bool(body, "ping"))
        show(consoles->node, console->order, json_object(), NULL, 0);
    console->input_ends |= wire_bool(body, "end");
    if (frame_data_size(keys) > 0)
        buffer_append(&console->input, frame_data(keys), frame_data_size(keys));
    if (console->input.size > 0 || wire_bool(body, "end"))
        ev_io_start(consoles->node->loop, &console->writable);
}

ev_tstamp consoles_last_open(const struct consoles *consoles)
{
    return consoles->open.count > 0 ? ev_now(consoles->node->loop) : consoles->last_closed;
}

struct consoles *consoles_create(const struct node *node, struct halts *halts)
{
    struct consoles *consoles = xmalloc(sizeof *consoles);

    *consoles = (struct consoles){node, halts};
    return consoles;
}

void consoles_destroy(struct consoles *consoles)
{
    if (!consoles)
        return;
    while (consoles->open.count > 0)
        close_console(queue_at(&consoles->open, 0));
    queue_release(&consoles->open);
    free(consoles);
}
