/* muster debug: this end of consoles.h. */

#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "base/quantity.h"
#include "base/wire.h"
#include "launcher/commands/commands.h"
#include "launcher/inspect/answer.h"
#include "launcher/inspect/visit.h"
#include "launcher/pool/commands/client.h"
#include "launcher/protocol.h"

#define PING_PERIOD 1.0

static const int signals[] = {SIGWINCH, SIGTERM, SIGHUP, SIGINT};

struct debug_options {
    char *debugger;
};

struct session {
    struct launch *launch;
    int node;
    bool has_terminal;
    int interrupt;
    ev_io input;
    ev_timer ping;
    ev_signal signals[LENGTH(signals)];
};

OPTION_TEXT(set_debugger, debug_options, debugger)

static const struct option_row rows[] = {
    {"debugger", 0, "PROGRAM", "another that takes -p PID, such as cuda-gdb", set_debugger},
    {0},
};

static const struct option_table table = {
    "muster debug [OPTIONS] [JOB] RANK [-- GDB-ARGUMENTS]",
    "Attaches gdb to one rank on its node, in this terminal.",
};

/* Takes the reference to the body. */
static void send_keys(const struct session *session, json_t *body, const char *data, size_t size)
{
    json_object_set_new(body, "node", json_integer(session->node));
    launch_send(session->launch, MESSAGE_KEYS, body, data, size);
}

static json_t *measure_terminal(void)
{
    struct winsize size = {0};

    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return json_pack("{si si}", "rows", size.ws_row, "columns", size.ws_col);
}

static void on_input(struct ev_loop *loop, ev_io *watcher, int events)
{
    char bytes[4096];
    ssize_t got = read(watcher->fd, bytes, sizeof bytes);

    if (got <= 0)
        ev_io_stop(loop, watcher);
    send_keys(watcher->data, json_pack("{sb}", "end", got <= 0), bytes, got > 0 ? (size_t)got : 0);
}

static void on_ping(struct ev_loop *loop, ev_timer *watcher, int events)
{
    send_keys(watcher->data, json_pack("{sb}", "ping", true), NULL, 0);
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct session *session = watcher->data;

    if (watcher->signum == SIGWINCH) {
        send_keys(session, measure_terminal(), NULL, 0);
    } else {
        session->interrupt = watcher->signum;
        launch_stop_waiting(session->launch);
    }
}

/* Returns the debugger's exit status. */
static int relay(struct session *session, double patience, struct error *error)
{
    for (struct frame *frame;
         (frame = launch_receive(session->launch, ev_time() + PING_PERIOD + patience, error));) {
        const json_t *body = frame_body(frame);
        char *refusal = wire_to_text(json_object_get(body, "error"));
        bool is_last = refusal || json_object_get(body, "status");
        int status = refusal ? error_set(error, "%s", refusal) : wire_int(body, "status");

        if (file_write_fd(STDOUT_FILENO, frame_data(frame), frame_data_size(frame)) < 0)
            status = error_system(error, "cannot write stdout");
        else if (frame_data_size(frame) > 0)
            send_keys(session, json_pack("{sb}", "more", true), NULL, 0);
        free(refusal);
        frame_unref(frame);
        if (is_last || status < 0)
            return status;
    }
    return session->interrupt ? STATUS_SIGNAL + session->interrupt : -1;
}

static int converse(struct session *session, struct ev_loop *loop, double patience,
                    struct error *error)
{
    struct termios modes;
    struct termios raw;

    ev_io_init(&session->input, on_input, STDIN_FILENO, EV_READ);
    ev_timer_init(&session->ping, on_ping, PING_PERIOD, PING_PERIOD);
    session->input.data = session->ping.data = session;
    ev_io_start(loop, &session->input);
    ev_timer_start(loop, &session->ping);
    for (size_t i = 0; i < LENGTH(signals); i++) {
        ev_signal_init(&session->signals[i], on_signal, signals[i]);
        session->signals[i].data = session;
        ev_signal_start(loop, &session->signals[i]);
    }
    bool is_raw = session->has_terminal && tcgetattr(STDIN_FILENO, &modes) == 0;
    if (is_raw) {
        raw = modes;
        cfmakeraw(&raw);
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    }
    int status = relay(session, patience, error);
    if (is_raw)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &modes);
    for (size_t i = 0; i < LENGTH(signals); i++)
        ev_signal_stop(loop, &session->signals[i]);
    ev_timer_stop(loop, &session->ping);
    ev_io_stop(loop, &session->input);
    return status;
}

/* Finds the rank's node, and starts the debugger there. */
static int begin(struct session *session, const char *rank, const struct strv *command,
                 struct error *error)
{
    json_t *question = json_pack("{ss}", "what", "ranks");
    json_t *answer = launch_choose_ranks(session->launch, rank, question, error) == 0
                         ? launch_ask(session->launch, json_incref(question), error)
                         : NULL;
    const json_t *row = json_array_get(json_object_get(answer, "ranks"), 0);
    const char *term = getenv("TERM") ? getenv("TERM") : "dumb";
    struct strv unread = {0};

    answer_list_unread(answer, sizeof error->text, &unread);
    if (answer && !row)
        error_set(error, "cannot debug %s", unread.count ? unread.items[0] : "that rank");
    if (row) {
        json_t *order = measure_terminal();

        session->node = wire_int(row, "node");
        session->launch = launch_of_node(session->launch, &session->node);
        json_object_update_new(order,
                               json_pack("{sO so so}", "ranks", json_object_get(question, "ranks"),
                                         "argv", wire_from_strv(command), "term",
                                         wire_from_text(session->has_terminal ? term : NULL)));
        send_keys(session, order, NULL, 0);
    }
    strv_release(&unread);
    json_decref(answer);
    json_decref(question);
    return row ? 0 : -1;
}

static int debug(const struct visit_options *where, const char *rank, const struct strv *command)
{
    struct error error;
    struct visit *visit = visit_open(where, &error);
    struct session session = {visit ? visit_only_launch(visit, &error) : NULL,
                              .has_terminal = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)};
    int status = session.launch && begin(&session, rank, command, &error) == 0
                     ? converse(&session, visit_loop(visit), where->patience, &error)
                     : -1;

    visit_close(visit);
    return status < 0 ? client_fail(&error) : status;
}

int command_debug(int argc, char **argv)
{
    struct visit_options where = {.patience = 2 * VISIT_PATIENCE};
    struct debug_options options = {xstrdup("gdb")};
    struct strv words = {0};
    struct strv command = {0};
    struct error error;
    int own = 1;

    while (own < argc && strcmp(argv[own], "--") != 0)
        own++;
    int result = visit_parse(&table, (struct option_group[]){{rows, &options}, {0}}, own, argv, 1,
                             &words, &where, &error);
    if (result == 0 && (words.count == 0 || strpbrk(words.items[0], ",-")))
        result = error_set(&error, "name one rank, such as: muster debug 0");
    strv_adopt(&command, options.debugger);
    strv_add_all(&command, own < argc ? argv + own + 1 : NULL);
    int status = result < 0 ? options_status(result, argv[0], &error)
                            : debug(&where, words.items[0], &command);
    strv_release(&command);
    strv_release(&words);
    free(where.job);
    return status;
}
