/* Holds threads still for a moment, with ptrace and without waiting for any.
 *
 * The agent does it itself, because Yama lets only a process's ancestors trace it. A thread in
 * state D may stop long after it was asked to, and is let go then.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum halt_state {
    HALT_GONE,
    HALT_PENDING,
    HALT_STILL
};

struct halts;

/* It listens to launcher/usage/reaper.h, so there is one at most. */
struct halts *halts_create(void);
void halts_destroy(struct halts *halts);

/* Fails with errno. Each success needs a halts_release(). */
int halts_request(struct halts *halts, pid_t thread, bool is_child);
enum halt_state halts_state(const struct halts *halts, pid_t thread);
void halts_release(struct halts *halts, pid_t thread);
