#include "topo/quota.h"

#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/knob.h"

/* One group's own limit in cores, or 0. */
static long long read_limit(const char *group, bool unified)
{
    char *folder = file_system_path("/sys/fs/cgroup%s%s", unified ? "" : "/cpu", group);
    char *both = unified ? knob_read(folder, "cpu.max") : NULL, *rest = NULL;
    long long quota = both ? strtoll(both, &rest, 10) : 0;
    long long period = both ? strtoll(rest, NULL, 10) : 0;

    if (!unified && (quota = knob_number(folder, "cpu.cfs_quota_us")) > 0)
        period = knob_number(folder, "cpu.cfs_period_us");
    free(both);
    free(folder);
    return quota > 0 && period > 0 ? (quota - 1) / period + 1 : 0;
}

/* Goes all the way up, which also finds the limit of a container that has its group as the root. */
static int tighten(int cores, char *group, bool unified)
{
    for (char *slash = group + strlen(group); slash; slash = strrchr(group, '/')) {
        *slash = '\0';
        long long limit = strcmp(group, "/") == 0 ? 0 : read_limit(group, unified);

        if (limit && limit < (cores ? cores : INT_MAX))
            cores = (int)limit;
    }
    return cores;
}

int quota_cores(void)
{
    char *path = file_system_path("/proc/self/cgroup");
    struct strv lines = {0};
    struct error ignored;
    int cores = 0;

    if (file_read_lines(path, &lines, &ignored) < 0)
        strv_add(&lines, "0::/");
    for (size_t i = 0; i < lines.count; i++) {
        char *group = lines.items[i];

        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        for (char *name; group && (name = strsep(&controllers, ","));)
            if (!*name || strcmp(name, "cpu") == 0)
                cores = tighten(cores, group, !*name);
    }
    strv_release(&lines);
    free(path);
    return cores;
}
