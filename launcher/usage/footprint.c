#include "launcher/usage/footprint.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/knob.h"
#include "base/memory.h"
#include "base/size.h"

static int64_t bytes_in(const char *rollup, const char *key)
{
    int64_t kilobytes = knob_field(rollup, key);

    return kilobytes > 0 ? kilobytes * SIZE_KIB : 0;
}

/* A process whose first thread has ended shows its memory only through another. */
static char *read_rollup(const char *folder)
{
    char *rollup = knob_read(folder, "smaps_rollup");

    if (rollup ? *rollup : errno != ESRCH)
        return rollup;
    char *pattern = xasprintf("%s/task/*", folder);
    glob_t threads = {0};
    glob(pattern, GLOB_NOSORT, NULL, &threads);
    for (size_t i = 0; i < threads.gl_pathc && !(rollup && *rollup); i++) {
        free(rollup);
        rollup = knob_read(threads.gl_pathv[i], "smaps_rollup");
    }
    globfree(&threads);
    free(pattern);
    errno = ESRCH;
    return rollup;
}

struct footprint footprint_of(const struct relative *process)
{
    char *folder = xasprintf("/proc/%d", process->pid);
    char *rollup = read_rollup(folder);
    struct footprint footprint = {0};

    if (rollup) {
        footprint.resident = bytes_in(rollup, "Pss:");
        footprint.held =
            footprint.resident - bytes_in(rollup, "Pss_File:") + bytes_in(rollup, "SwapPss:");
    } else if (errno != ESRCH && access(folder, F_OK) == 0) {
        footprint.resident = footprint.held = process->resident_bytes;
    }
    free(rollup);
    free(folder);
    return footprint;
}

bool footprint_is_fresh(const struct relative *process)
{
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9 <
           (double)process->birth / (double)sysconf(_SC_CLK_TCK) + 1;
}
