#include "launcher/inspect/machine.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/knob.h"
#include "base/memory.h"

#if defined(__x86_64__) || defined(__aarch64__)
static int transfer(int request, pid_t thread, struct user_regs_struct *all)
{
    struct iovec space = {all, sizeof *all};

    if (ptrace(request, thread, (long)NT_PRSTATUS, &space) < 0)
        return -1;
    errno = ENOTSUP; /* a 32-bit program has fewer */
    return space.iov_len == sizeof *all ? 0 : -1;
}

int machine_read_registers(pid_t thread, struct registers *registers)
{
    struct user_regs_struct r = {0};

    if (transfer(PTRACE_GETREGSET, thread, &r) < 0)
        return -1;
#ifdef __x86_64__
    *registers = (struct registers){{r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
                                     r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip},
                                    17,
                                    r.rip};
#else
    *registers = (struct registers){.values[31] = r.sp, .count = 32, .pc = r.pc};
    memcpy(registers->values, r.regs, sizeof r.regs);
#endif
    return 0;
}
#else
int machine_read_registers(pid_t thread, struct registers *registers)
{
    errno = ENOTSUP;
    return -1;
}
#endif

#ifdef __x86_64__
enum {
    RESTART_UNLESS_HANDLED = 514, /* the kernel's ERESTARTNOHAND */
    SYSCALL_STOP = SIGTRAP | 0x80,
    VDSO_SEARCHED = 8192
};

void machine_restart_call(pid_t thread)
{
    struct user_regs_struct r = {0};

    /* These two have had their effect even so. */
    if (transfer(PTRACE_GETREGSET, thread, &r) == 0 && (long)r.rax == -EINTR &&
        (long)r.orig_rax >= 0 && r.orig_rax != SYS_close && r.orig_rax != SYS_connect) {
        r.rax = (unsigned long)-RESTART_UNLESS_HANDLED;
        transfer(PTRACE_SETREGSET, thread, &r);
    }
}

/* Every process has one in its vDSO, so no code needs to be changed. Returns 0 for none. */
static unsigned long find_syscall_instruction(pid_t thread)
{
    char *folder = xasprintf("/proc/%d", thread);
    char *maps = knob_read(folder, "maps");
    char *name = maps ? strstr(maps, " [vdso]") : NULL;
    char *line = name ? memrchr(maps, '\n', (size_t)(name - maps)) : NULL;
    unsigned long start = line ? strtoul(line + 1, NULL, 16) : 0;
    char *path = xasprintf("%s/mem", folder);
    int memory = open(path, O_RDONLY | O_CLOEXEC);
    char code[VDSO_SEARCHED];
    ssize_t got = memory < 0 ? -1 : pread(memory, code, sizeof code, (off_t)start);
    const char *found = got > 0 ? memmem(code, (size_t)got, "\x0f\x05", 2) : NULL;

    if (memory >= 0)
        close(memory);
    free(path);
    free(maps);
    free(folder);
    return found ? start + (unsigned long)(found - code) : 0;
}

/* It only looks at what has happened, so that the reaper still gets a death. */
static bool run_to_syscall_stop(pid_t thread, bool *was_told_to_stop)
{
    siginfo_t event = {0};

    do {
        if (ptrace(PTRACE_SYSCALL, thread, NULL, NULL) < 0 ||
            waitid(P_PID, (id_t)thread, &event, WEXITED | WSTOPPED | WNOWAIT | __WALL) < 0 ||
            event.si_code != CLD_TRAPPED)
            return false;
        *was_told_to_stop |= event.si_status == SIGSTOP;
    } while (event.si_status != SYSCALL_STOP && event.si_status != SIGSEGV);
    return event.si_status == SYSCALL_STOP;
}

void machine_admit_tracers(pid_t thread)
{
    struct user_regs_struct saved = {0};
    unsigned long instruction = find_syscall_instruction(thread);
    uint64_t mask;
    bool was_told_to_stop = false;

    if (!instruction || transfer(PTRACE_GETREGSET, thread, &saved) < 0 ||
        ptrace(PTRACE_GETSIGMASK, thread, sizeof mask, &mask) < 0)
        return;
    struct user_regs_struct call = saved;
    call.rip = instruction;
    call.orig_rax = (unsigned long)-1;
    call.rax = SYS_prctl;
    call.rdi = PR_SET_PTRACER;
    call.rsi = (unsigned long)getpid();
    ptrace(PTRACE_SETSIGMASK, thread, sizeof mask, &(uint64_t){UINT64_MAX});
    transfer(PTRACE_SETREGSET, thread, &call);
    if (run_to_syscall_stop(thread, &was_told_to_stop))
        run_to_syscall_stop(thread, &was_told_to_stop);
    transfer(PTRACE_SETREGSET, thread, &saved);
    ptrace(PTRACE_SETSIGMASK, thread, sizeof mask, &mask);
    if (was_told_to_stop)
        kill(thread, SIGSTOP);
}
#else
void machine_restart_call(pid_t thread)
{
}

void machine_admit_tracers(pid_t thread)
{
}
#endif
