/* Stacks from running threads and from core files, with libdw. It is for an errand: it may block,
 * and leaves its memory to the end of the process. Both return an answer of answer.h. */
#pragma once

#include <jansson.h>

#include "launcher/inspect/machine.h"

struct snapshot {
    int rank;
    pid_t pid;
    pid_t thread;
    int memory; /* /proc/PID/mem */
    struct registers registers;
};

/* Writes a space to `progress` once the threads need not be still any more. */
json_t *unwind_threads(const struct snapshot *snapshots, size_t count, int progress);

/* The stack of one thread in an open core file. */
json_t *unwind_core(int core, pid_t thread, int rank);
