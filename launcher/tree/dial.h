/* One attempt to get an agent on the line: through a remote shell, or over TCP to one that a
 * site's launcher has started. It lasts as long as the link, since it owns the remote shell.
 */
#pragma once

#include <ev.h>
#include <jansson.h>
#include <sys/types.h>

struct dial;

/* None is called before dial_start() returns, and each but `late` may destroy the dial. */
struct dial_owner {
    void *context;
    void (*connected)(void *context, int in, int out); /* hands them over, for a channel */
    void (*failed)(void *context, const char *why);
    void (*late)(void *context);
    void (*shell_ended)(void *context); /* only after `connected` */
};

struct dial *dial_start(struct ev_loop *loop, const json_t *setup, const json_t *target,
                        struct dial_owner owner);

/* Kills the remote shell, if it still runs. */
void dial_destroy(struct dial *dial);

/* The remote shell's, or 0 when there is none or it has ended. */
pid_t dial_pid(const struct dial *dial);

/* What the remote shell has to say, perhaps "". The caller frees the result. */
char *dial_explain(struct dial *dial);

/* The reason for a closed link, with those words in brackets. The caller frees the result. */
char *dial_explain_loss(struct dial *dial, const char *why);
