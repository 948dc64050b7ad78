#include "rdma/allowance.h"

#include <ctype.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/knob.h"
#include "base/memory.h"
#include "base/size.h"

/* The inode that the kernel gives to the first user namespace. */
#define INITIAL_USER_NAMESPACE 0xeffffffdU

/* cgroup v1 writes "no limit" as a number near the largest. */
#define LARGEST_REAL_SIZE ((int64_t)1 << 62)

/* The folders of this process's cgroup and of its ancestors. A version 1 hierarchy that has the
 * controller outranks the unified one. */
static struct strv find_cgroups(const char *controller)
{
    char *self = file_system_path("/proc/self");
    char *text = knob_read(self, "cgroup");
    struct strv lines = {0};
    struct strv folders = {0};
    const char *mount = "";
    char *path = NULL;

    strv_split(&lines, text, "\n");
    for (size_t i = 0; !*mount && i < lines.count; i++) {
        char *rest = lines.items[i];
        struct strv controllers = {0};

        strsep(&rest, ":");
        const char *list = strsep(&rest, ":");
        strv_split(&controllers, list, ",");
        if (rest && (!*list || strv_contains(&controllers, controller))) {
            mount = list;
            path = rest;
        }
        strv_release(&controllers);
    }
    for (char *slash; path && (slash = strrchr(path, '/')); *slash = '\0')
        strv_adopt(&folders, file_system_path("/sys/fs/cgroup/%s%s", mount, path));
    strv_adopt(&folders, file_system_path("/sys/fs/cgroup/%s", mount));
    strv_release(&lines);
    free(text);
    free(self);
    return folders;
}

/* What a cgroup uses, but for cached files that the kernel would drop. */
static int64_t memory_in_use(const char *folder)
{
    char *stat = knob_read(folder, "memory.stat");
    int64_t used =
        MAX(knob_number(folder, "memory.current"), knob_number(folder, "memory.usage_in_bytes"));
    int64_t cached =
        MAX(knob_field(stat, "inactive_file"), knob_field(stat, "total_inactive_file"));

    free(stat);
    return used - MIN(used, MAX(cached, 0));
}

static int64_t cgroup_memory(bool less_use)
{
    struct strv folders = find_cgroups("memory");
    int64_t least = ALLOWANCE_UNLIMITED;

    for (size_t i = 0; i < folders.count; i++) {
        int64_t limit = knob_number(folders.items[i], "memory.max");

        if (limit < 0)
            limit = knob_number(folders.items[i], "memory.limit_in_bytes");
        if (limit < 0 || limit > LARGEST_REAL_SIZE)
            continue;
        int64_t used = less_use ? memory_in_use(folders.items[i]) : 0;
        least = MIN(least, limit - MIN(limit, used));
    }
    strv_release(&folders);
    return least;
}

/* A line of /proc/meminfo, or else sysconf()'s count of pages. */
static int64_t machine_memory(const char *key, int pages)
{
    char *proc = file_system_path("/proc");
    char *text = knob_read(proc, "meminfo");
    int64_t kib = knob_field(text, key);

    free(text);
    free(proc);
    return kib > 0 ? MIN(kib, LARGEST_REAL_SIZE / SIZE_KIB) * SIZE_KIB
                   : (int64_t)sysconf(pages) * sysconf(_SC_PAGESIZE);
}

/* The kernel honours the capability only in the first user namespace. It outlasts an exec only
 * for root, or in the ambient set. */
static bool passes_on_ipc_lock(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};
    struct stat namespace;

    if (stat("/proc/self/ns/user", &namespace) == 0 && namespace.st_ino != INITIAL_USER_NAMESPACE)
        return false;
    if (geteuid() != 0)
        return prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, CAP_IPC_LOCK, 0, 0) == 1;
    return syscall(SYS_capget, &header, sets) == 0 && sets[0].effective & CAP_TO_MASK(CAP_IPC_LOCK);
}

static int64_t from_rlimit(rlim_t limit)
{
    return limit > (rlim_t)LARGEST_REAL_SIZE ? ALLOWANCE_UNLIMITED : (int64_t)limit;
}

struct allowance allowance_read(void)
{
    struct rlimit memlock = {0};

    getrlimit(RLIMIT_MEMLOCK, &memlock);
    return (struct allowance){.page = sysconf(_SC_PAGESIZE),
                              .ram = machine_memory("MemTotal:", _SC_PHYS_PAGES),
                              .cgroup_memory = cgroup_memory(false),
                              .memlock = from_rlimit(memlock.rlim_cur),
                              .memlock_hard = from_rlimit(memlock.rlim_max),
                              .ipc_lock = passes_on_ipc_lock()};
}

/* A count in a file of lines `ADAPTER hca_handle=N hca_object=N`, or -1 for "max" or none. */
static int64_t read_count(const char *folder, const char *file, const char *adapter,
                          const char *key)
{
    char *text = knob_read(folder, file);
    struct strv lines = {0};
    int64_t count = -1;

    strv_split(&lines, text, "\n");
    for (size_t i = 0; i < lines.count; i++) {
        char *rest = lines.items[i];
        const char *name = strsep(&rest, " ");
        const char *found = rest && strcmp(name, adapter) == 0 ? strstr(rest, key) : NULL;

        if (found && isdigit((unsigned char)found[strlen(key)]))
            count = strtoll(found + strlen(key), NULL, 10);
    }
    strv_release(&lines);
    free(text);
    return count;
}

static int64_t headroom(const char *folder, const char *adapter, const char *key)
{
    int64_t limit = read_count(folder, "rdma.max", adapter, key);

    if (limit < 0)
        return ALLOWANCE_UNLIMITED;
    int64_t used = read_count(folder, "rdma.current", adapter, key);
    return limit - MIN(limit, MAX(used, 0));
}

int64_t allowance_objects(const char *adapter)
{
    struct strv folders = find_cgroups("rdma");
    int64_t least = ALLOWANCE_UNLIMITED;

    for (size_t i = 0; i < folders.count; i++) {
        bool can_open = headroom(folders.items[i], adapter, "hca_handle=") > 0;
        int64_t objects = can_open ? headroom(folders.items[i], adapter, "hca_object=") : 0;

        least = MIN(least, objects);
    }
    strv_release(&folders);
    return least;
}

int64_t allowance_safe_to_pin(void)
{
    int64_t in_machine = machine_memory("MemAvailable:", _SC_AVPHYS_PAGES);
    int64_t in_cgroup = cgroup_memory(true);

    return MIN(MIN(in_machine, in_cgroup) / 2, SIZE_GIB);
}
