#include "launcher/node/door.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/env.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/node/grant.h"
#include "launcher/protocol.h"
#include "launcher/tree/helper.h"

struct door {
    const json_t *order;
    door_answer_fn *answer; /* NULL once it has been called */
    void *context;
    struct ev_loop *loop;
    struct helper *helper;
    int input; /* its stdin, which stays open */
    ev_io output;
    struct buffer line;
};

static void give_answer(struct door *door, const char *key, json_t *text)
{
    door->answer(door->context,
                 json_pack("{sO* so}", "ask", json_object_get(door->order, "ask"), key, text));
    door->answer = NULL;
}

/* What follows the first line is dropped. */
static void on_output(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct door *door = watcher->data;
    char bytes[4096];
    ssize_t got = read(watcher->fd, bytes, sizeof bytes);

    if (got == 0 || (got < 0 && errno != EAGAIN))
        ev_io_stop(loop, watcher);
    if (got <= 0 || !door->answer)
        return;
    buffer_append(&door->line, bytes, (size_t)got);
    const char *end = memchr(door->line.data, '\n', door->line.size);
    if (end)
        give_answer(door, "line",
                    wire_from_bytes(door->line.data, (size_t)(end - door->line.data)));
}

/* The task sees that for itself. */
static void on_ended(void *context)
{
}

struct door *door_create(const json_t *order, door_answer_fn *answer, void *context)
{
    struct door *door = xmalloc(sizeof *door);

    *door = (struct door){order, answer, context};
    return door;
}

static int start_command(struct door *door, const struct workplace *place, char *command,
                         struct error *error)
{
    const json_t *grant = json_object_get(door->order, "grant");
    char *entry = xcheck(json_dumps(grant, JSON_COMPACT));
    struct strv argv = {0};
    struct strv env = {0};
    int output = -1;

    strv_add_all(&argv,
                 (char *[]){place->program, command, "--listen", "--name", place->node, NULL});
    strv_add_all(&env, environ);
    workplace_export(place, grant, &env);
    env_set(&env, GRANT_VARIABLE, "%s", entry);
    door->loop = place->loop;
    door->helper = helper_start(door->loop, &argv, env.items, false, &output, &door->input,
                                on_ended, door, error);
    strv_release(&env);
    strv_release(&argv);
    free(entry);
    if (!door->helper)
        return -1;
    ev_io_init(&door->output, on_output, output, EV_READ);
    door->output.data = door;
    ev_io_start(door->loop, &door->output);
    return 0;
}

void door_start(struct door *door, const struct workplace *place, struct task *task)
{
    char *command = wire_text(door->order, "command");
    struct error error;
    int result = strcmp(command, "agent") == 0 || strcmp(command, "farm-worker") == 0 ||
                         strcmp(command, "doctor") == 0
                     ? start_command(door, place, command, &error)
                     : error_set(&error, "'%s' is not a command that a node starts", command);

    if (result < 0)
        task_fail(task, STATUS_ERROR, error.text);
    else
        task_started(task, helper_pid(door->helper));
    if (result == 0 && strcmp(command, "agent") != 0)
        task_limit_door(task);
    free(command);
}

void door_destroy(struct door *door, const json_t *outcome)
{
    if (!door)
        return;
    if (door->answer) {
        char *why = json_object_get(outcome, "reason") ? wire_text(outcome, "reason")
                                                       : helper_explain(door->helper);

        give_answer(door, "error", wire_from_text(why));
        free(why);
    }
    if (door->helper) {
        ev_io_stop(door->loop, &door->output);
        close(door->output.fd);
        close(door->input);
    }
    helper_destroy(door->helper);
    buffer_release(&door->line);
    free(door);
}
