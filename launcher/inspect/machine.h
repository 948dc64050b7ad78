/* What depends on the processor, for a thread that this process holds still: see halts.h. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct registers {
    uint64_t values[32]; /* by DWARF's numbers */
    unsigned count;
    uint64_t pc;
};

/* Fails with errno, which is ENOTSUP on other processors than x86-64 and AArch64. */
int machine_read_registers(pid_t thread, struct registers *registers);

/* The kernel restarts most system calls after a halt, but fails a few, such as epoll_wait(), with
 * EINTR. On x86-64 this restarts those too. */
void machine_restart_call(pid_t thread);

/* On x86-64, has the thread tell Yama that this process's descendants may trace it. */
void machine_admit_tracers(pid_t thread);
