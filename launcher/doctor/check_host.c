/* The checks that do not depend on the program. */

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/env.h"
#include "base/memory.h"
#include "base/size.h"
#include "launcher/doctor/checks.h"
#include "launcher/doctor/finding.h"
#include "pmix-server/gate.h"
#include "rdma/adapters.h"
#include "rdma/registration.h"

#define SHARED_MEMORY "/dev/shm"

/* Limits are judged for a job with one rank on each. */
static int count_cpus(void)
{
    cpu_set_t cpus[16];

    return sched_getaffinity(0, sizeof cpus, cpus) < 0 ? 1 : CPU_COUNT_S(sizeof cpus, cpus);
}

void check_directory(const struct request *request, json_t *dossier)
{
    const char *directory = request->parts->directory;
    const char *temporary = env_get(&request->env, "TMPDIR");

    if (chdir(directory) < 0)
        finding_fix(finding_add(dossier, FINDING_PROBLEM, "directory",
                                "cannot enter the directory %s: %s", directory, strerror(errno)),
                    "mount or create it there, name another with -D, or launch with --stage");
    if (temporary && *temporary == '/' && access(temporary, W_OK | X_OK) < 0)
        finding_fix(finding_add(dossier, FINDING_WARNING, "directory",
                                "cannot write to TMPDIR, %s: %s", temporary, strerror(errno)),
                    "create it there, or run 'unset TMPDIR' before the launch");
}

/* Amounts are in the units of ulimit. */
static const struct limit {
    int resource;
    int unit;
    const char *what;
    char letter;
    const char *item; /* in limits.conf */
    const char *property;
    rlim_t fails_below; /* and so many more for each CPU: */
    rlim_t for_each_cpu;
    rlim_t tight_below;
} limits[] = {
    {RLIMIT_NOFILE, 1, "open files", 'n', "nofile", "NOFILE", 64, 4, 1024},
    {RLIMIT_NPROC, 1, "processes and threads", 'u', "nproc", "NPROC", 16, 4, 512},
    {RLIMIT_FSIZE, 1024, "KiB in a file, shared memory included", 'f', "fsize", "FSIZE", 8 << 10, 0,
     1 << 20},
    {RLIMIT_AS, 1024, "KiB of address space", 'v', "as", "AS", 256 << 10, 0, 4 << 20},
    {RLIMIT_CPU, 1, "seconds of CPU time", 't', "cpu", "CPU", 0, 0, RLIM_INFINITY},
};

static void advise_on_limit(json_t *finding, const struct limit *limit, bool is_soft)
{
    const char *amount = limit->resource == RLIMIT_NOFILE ? "65536" : "unlimited";

    if (is_soft)
        finding_fix(finding, "put 'ulimit -S -%c hard' in the shell's start-up file there",
                    limit->letter);
    else
        finding_fix(finding,
                    "put '* - %s %s' in /etc/security/limits.conf, or Limit%s=%s in the unit of "
                    "the service that starts jobs; and drop any 'ulimit -%c' from login scripts",
                    limit->item, amount, limit->property, *amount == 'u' ? "infinity" : amount,
                    limit->letter);
}

static void check_limit(const struct limit *limit, json_t *dossier)
{
    rlim_t needed = limit->fails_below + limit->for_each_cpu * (rlim_t)count_cpus();
    rlim_t ample = MAX(needed, limit->tight_below);
    struct rlimit has;

    getrlimit(limit->resource, &has);
    rlim_t soft = has.rlim_cur / (rlim_t)limit->unit;
    /* An agent lifts its own limit of open files, and holds those of all ranks. */
    if (limit->resource == RLIMIT_NOFILE && soft >= limit->fails_below)
        soft = has.rlim_max;
    if (soft >= ample || (limit->resource == RLIMIT_NPROC && getuid() == 0))
        return;
    advise_on_limit(finding_add(dossier, soft < needed ? FINDING_PROBLEM : FINDING_WARNING,
                                "limits", "the limit is %llu %s (ulimit -%c)",
                                (unsigned long long)soft, limit->what, limit->letter),
                    limit, has.rlim_max / (rlim_t)limit->unit >= ample);
}

void check_limits(const struct request *request, json_t *dossier)
{
    struct rlimit stack;

    for (size_t i = 0; i < LENGTH(limits); i++)
        check_limit(&limits[i], dossier);
    getrlimit(RLIMIT_STACK, &stack);
    if (stack.rlim_max < (rlim_t)request->stack_limit)
        advise_on_limit(finding_add(dossier, FINDING_WARNING, "limits",
                                    "ranks get %llu KiB of stack, less than this shell has",
                                    (unsigned long long)stack.rlim_max / SIZE_KIB),
                        &(struct limit){RLIMIT_STACK, .letter = 's', "stack", "STACK"}, false);
}

void check_shared_memory(const struct request *request, json_t *dossier)
{
    int64_t least = 8 * SIZE_MIB;
    int64_t ample = 16 * SIZE_MIB * count_cpus();
    struct statvfs space;

    if (access(SHARED_MEMORY, W_OK | X_OK) < 0 || statvfs(SHARED_MEMORY, &space) < 0) {
        finding_fix(finding_add(dossier, FINDING_PROBLEM, "shm",
                                "cannot write to " SHARED_MEMORY ": %s", strerror(errno)),
                    "as root, run 'mount -t tmpfs -o mode=1777 tmpfs " SHARED_MEMORY "'");
        return;
    }
    int64_t available = (int64_t)(space.f_bavail * space.f_frsize);
    if (space.f_blocks == 0 || available >= ample) /* the former has no limit */
        return;
    char *size = size_format(available < least ? least : ample);
    finding_fix(finding_add(dossier, available < least ? FINDING_PROBLEM : FINDING_WARNING, "shm",
                            SHARED_MEMORY " has under %s free; ranks die of SIGBUS when it is full",
                            size),
                "remove old files from it, run 'mount -o remount,size=50%% " SHARED_MEMORY
                "' as root, or start the container with --shm-size=4g");
    free(size);
}

/* Plays both a rank and libpmix at the gate. The descriptors go with the process. */
void check_loopback(const struct request *request, json_t *dossier)
{
    struct error error;
    struct gate *gate = gate_create(ev_loop_new(EVFLAG_NOENV), NULL, NULL, &error);
    struct pollfd server = {socket(AF_INET, SOCK_STREAM, 0), POLLIN};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};

    if (gate) {
        address.sin_port = htons((uint16_t)gate_port(gate));
        gate_lend(gate, NULL);
        listen(server.fd, 1);
        gate_open(gate);
        if (connect(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), (struct sockaddr *)&address,
                    sizeof address) < 0 &&
            errno != EINPROGRESS)
            error_system(&error, "ranks cannot connect to 127.0.0.1");
        else
            error_set(&error, "ranks cannot connect to 127.0.0.1");
    }
    if (!gate || poll(&server, 1, 1200) < 1)
        finding_fix(finding_add(dossier, FINDING_PROBLEM, "loopback", "%s", error.text),
                    "as root, run 'ip link set lo up', and have the firewall accept all on lo");
    else if (accept(server.fd, NULL, NULL) < 0)
        finding_fix(finding_add(dossier, FINDING_PROBLEM, "loopback",
                                "the kernel does not tell who is calling, so PMIx admits no rank"),
                    "as root, run 'modprobe tcp_diag'");
}

static void check_registration(const char *adapter, json_t *dossier)
{
    struct allowance allowance = allowance_read();
    struct capacity capacity = capacity_read(adapter);
    struct registration has =
        registration_compute(&allowance, &capacity, &(struct registration_job){.ranks = 1});
    char *warning = registration_warning(&has, adapter);
    bool fails = has.rank_bytes < REGISTRATION_FOR_MPI;
    char *size = size_format(fails ? has.rank_bytes : has.table_bytes);
    char *fix = registration_advice(&has, fails ? has.limited_by : REGISTRATION_TABLE);

    if (warning)
        finding_fix(
            finding_add(dossier, fails ? FINDING_PROBLEM : FINDING_WARNING, "registration",
                        fails ? "a rank can register only %s on %s, too little for MPI"
                              : "jobs can register only %s on %s, well under the host's memory",
                        size, adapter),
            "%s", fix);
    finding_mark_checked(dossier, "registration");
    free(fix);
    free(size);
    free(warning);
}

static void explain_inactive(const struct adapter *adapter, json_t *dossier)
{
    const struct adapter_port *unmanaged = NULL;

    for (size_t i = 0; i < adapter->port_count; i++)
        if (strcasecmp(adapter->ports[i].state, "init") == 0)
            unmanaged = &adapter->ports[i];
    finding_fix(finding_add(dossier, FINDING_WARNING, "adapters", "%s has no active port%s",
                            adapter->name, unmanaged ? ": it waits for a subnet manager" : ""),
                unmanaged
                    ? "start one on the fabric, as with 'systemctl start opensm'"
                    : "check its cable and switch port; 'muster net adapters' has the states");
}

/* A spare adapter without a cable is no finding, as long as another works. */
void check_adapters(const struct request *request, json_t *dossier)
{
    struct adapters *adapters = adapters_find(false);
    int active = 0;

    request_impose(request);
    for (size_t i = 0; i < adapters->count; i++) {
        struct adapter *adapter = &adapters->items[i];

        if (!adapter_active_port(adapter))
            continue;
        active++;
        adapter_inspect(adapter);
        if (adapter->trouble)
            finding_fix(finding_add(dossier, FINDING_WARNING, "adapters", "%s cannot be used: %s",
                                    adapter->name, adapter->trouble),
                        "install rdma-core and its providers, run 'modprobe ib_uverbs', and give "
                        "users access to /dev/infiniband");
        check_registration(adapter->name, dossier);
    }
    for (size_t i = 0; active == 0 && i < adapters->count; i++)
        explain_inactive(&adapters->items[i], dossier);
    json_object_set_new(dossier, "active_adapters", json_integer(active));
    adapters_destroy(adapters);
}
