#include "launcher/site/warden/enclosure.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <linux/bpf.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/knob.h"
#include "base/memory.h"
#include "launcher/pool/route.h"
#include "launcher/usage/cgroup.h"

#define PREFIX "jobs-"
#define DYING_SECONDS 60.0

static int move_aside(const char *home, struct error *error)
{
    char *aside = xasprintf("%s/daemon", home);
    char *killer = xasprintf("%s/cgroup.kill", aside);
    char *members = knob_read(home, "cgroup.procs");
    char *others = "";
    int result = 0;

    if (!members || strtol(members, &others, 10) != getpid() || *others)
        result = error_set(error,
                           "it needs a cgroup of its own, as its systemd unit gives it; "
                           "%s has other processes",
                           home);
    else if (!(mkdir(aside, 0755) == 0 || errno == EEXIST) ||
             knob_write(aside, "cgroup.procs", "0") < 0)
        result = error_system(error, "cannot move to %s", aside);
    else if (access(killer, F_OK) < 0)
        result = error_set(error, "a cluster's node needs Linux 5.14 or later");
    free(members);
    free(killer);
    free(aside);
    return result;
}

static int remove_earlier(const char *home, struct error *error)
{
    char *pattern = xasprintf("%s/" PREFIX "*", home);
    glob_t found = {0};
    int result = 0;

    glob(pattern, GLOB_NOESCAPE, NULL, &found);
    for (size_t i = 0; result == 0 && i < found.gl_pathc; i++)
        if (enclosure_empty(found.gl_pathv[i], 0) < 0 || rmdir(found.gl_pathv[i]) < 0)
            result = error_set(error, "an earlier job does not die in %s", found.gl_pathv[i]);
    globfree(&found);
    free(pattern);
    return result;
}

static int hand_down(const char *home, const char *controller, bool is_needed, struct error *error)
{
    if (knob_write(home, "cgroup.subtree_control", "+%s", controller) == 0)
        return 0;
    if (is_needed)
        return error_set(error,
                         "%s has no %s controller to confine jobs with; boot with cgroup v2 alone, "
                         "or set RequireControllers = no",
                         home, controller);
    fprintf(stderr, "muster-warden: jobs run without the cgroup controller %s\n", controller);
    return 0;
}

char *enclosure_claim(const struct charter *charter, struct error *error)
{
    char *home = cgroup_find_own(error);

    if (home && move_aside(home, error) == 0 && remove_earlier(home, error) == 0 &&
        hand_down(home, "cpuset", charter->needs_controllers, error) == 0 &&
        hand_down(home, "memory", charter->needs_controllers, error) == 0) {
        /* systemd does not know this one, so it leaves it off in the groups above. */
        for (const char *end = home; *end;) {
            char *above = xstrndup(home, (size_t)((end = strchrnul(end + 1, '/')) - home));

            if (charter->needs_controllers)
                knob_write(above, "cgroup.subtree_control", "+rdma");
            free(above);
        }
        hand_down(home, "rdma", false, error);
        return home;
    }
    free(home);
    return NULL;
}

char *enclosure_path(const char *home, pid_t guard)
{
    return xasprintf("%s/" PREFIX "%d", home, guard);
}

static struct bpf_insn load(int into, int offset)
{
    return (struct bpf_insn){BPF_LDX | BPF_MEM | BPF_W, into, BPF_REG_1, (short)offset};
}

static struct bpf_insn skip_unless(int in, unsigned value, short count)
{
    return (struct bpf_insn){BPF_JMP | BPF_JNE | BPF_K, in, 0, count, (int)value};
}

/* The program answers 1 to allow a device, and 0 to refuse it. */
static int hide_devices(int enclosure, const struct confinement *confinement)
{
    struct bpf_insn code[4 * ORDERS_MOST_HIDDEN + 6] = {
        load(BPF_REG_2, offsetof(struct bpf_cgroup_dev_ctx, access_type)),
        {BPF_ALU | BPF_AND | BPF_K, BPF_REG_2, .imm = 0xffff},
        load(BPF_REG_3, offsetof(struct bpf_cgroup_dev_ctx, major)),
        load(BPF_REG_4, offsetof(struct bpf_cgroup_dev_ctx, minor)),
        {BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, .imm = 1},
    };
    unsigned count = 5;

    for (unsigned i = 0; i < confinement->hidden_count && i < ORDERS_MOST_HIDDEN; i++) {
        code[count++] = skip_unless(BPF_REG_2, BPF_DEVCG_DEV_CHAR, 3);
        code[count++] = skip_unless(BPF_REG_3, major(confinement->hidden[i]), 2);
        code[count++] = skip_unless(BPF_REG_4, minor(confinement->hidden[i]), 1);
        code[count++] = (struct bpf_insn){BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, .imm = 0};
    }
    code[count++] = (struct bpf_insn){BPF_JMP | BPF_EXIT};

    union bpf_attr call;
    memset(&call, 0, sizeof call);
    call.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
    call.insn_cnt = count;
    call.insns = (uintptr_t)code;
    call.license = (uintptr_t) "";
    int program = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &call, sizeof call);
    if (program < 0)
        return -1;
    memset(&call, 0, sizeof call);
    call.target_fd = (unsigned)enclosure;
    call.attach_bpf_fd = (unsigned)program;
    call.attach_type = BPF_CGROUP_DEVICE;
    call.attach_flags = BPF_F_ALLOW_MULTI;
    int result = (int)syscall(SYS_bpf, BPF_PROG_ATTACH, &call, sizeof call);
    close(program);
    return result;
}

static int limit_rdma(const char *path, const char *shares)
{
    struct strv lines = {0};
    int result = 0;

    strv_split(&lines, shares, "\n");
    for (size_t i = 0; result == 0 && i < lines.count; i++)
        result = knob_write(path, "rdma.max", "%s", lines.items[i]);
    strv_release(&lines);
    return result;
}

static bool has_failed(int result)
{
    return result < 0 && errno != ENOENT;
}

/* Without the limit on swap, a job that is over its memory would just swap. */
int enclosure_make(const char *path, const struct confinement *confinement, struct error *error)
{
    int fd = mkdir(path, 0755) < 0 ? -1 : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0)
        return error_system(error, "cannot make %s", path);
    const char *trouble =
        has_failed(knob_write(path, "cpuset.cpus", "%s", confinement->cpus)) ? "CPUs"
        : confinement->memory > 0 &&
                (has_failed(knob_write(path, "memory.max", "%" PRId64, confinement->memory)) ||
                 has_failed(knob_write(path, "memory.swap.max", "0")))
            ? "memory"
        : has_failed(limit_rdma(path, confinement->rdma))                    ? "RDMA objects"
        : confinement->hidden_count > 0 && hide_devices(fd, confinement) < 0 ? "devices"
                                                                             : NULL;
    if (!trouble)
        return fd;
    error_system(error, "cannot confine a job to its %s", trouble);
    close(fd);
    return -1;
}

/* Moving a process into a cgroup later would take milliseconds. */
pid_t enclosure_fork(int enclosure)
{
    struct clone_args arguments = {
        .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = (unsigned)enclosure};

    return (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
}

bool enclosure_has_strangers(const char *path)
{
    char *members = knob_read(path, "cgroup.procs");
    bool found = !members;

    for (char *at = members; !found && *at; at += strcspn(at, "\n"))
        found = waitpid((pid_t)strtol(at, &at, 10), NULL, WNOHANG) < 0;
    free(members);
    return found;
}

static bool await_empty(const char *path, double seconds)
{
    double deadline = route_clock() + seconds;

    for (useconds_t pause = 200;; pause += pause < 20000 ? pause / 2 : 0) {
        char *events = knob_read(path, "cgroup.events");
        bool is_empty = knob_field(events, "populated") <= 0;

        free(events);
        if (is_empty || route_clock() >= deadline)
            return is_empty;
        usleep(pause);
    }
}

int enclosure_empty(const char *path, double seconds)
{
    if (await_empty(path, seconds))
        return 0;
    knob_write(path, "cgroup.kill", "1");
    return await_empty(path, DYING_SECONDS) ? 0 : -1;
}
