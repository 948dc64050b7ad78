/* A program that leads to other nodes: ssh, or a site's launcher. It has no terminal, so it can
 * ask nothing, and its last words on stderr are kept for the user.
 */
#pragma once

#include <ev.h>
#include <stdbool.h>

#include "base/strv.h"

struct helper;

/* Sets `in` and `out` to descriptors for the caller, which read its stdout and write its stdin.
 * `ended` is called when the process has, and may destroy the helper. A NULL `env` is this
 * process's own. A `lasting` helper is not killed when this process is. */
struct helper *helper_start(struct ev_loop *loop, const struct strv *argv, char *const *env,
                            bool lasting, int *in, int *out, void (*ended)(void *context),
                            void *context, struct error *error);

/* Kills it, if it still runs. */
void helper_destroy(struct helper *helper);

/* 0 once it has ended. */
pid_t helper_pid(const struct helper *helper);

/* Its own last words, or else how it ended, or else "". The caller frees the result. */
char *helper_explain(struct helper *helper);
