#include "launcher/agent/segments.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

#define FOLDER "/dev/shm/"

static bool belongs_to_a_library(const char *name)
{
    static const char *const prefixes[] = {"mpich_",     "ucx_shm_",       "psm_shm.",
                                           "psm2_shm.",  "psm3_shm.",      "fi_shm",
                                           "Intel_MPI_", "vader_segment.", "sm_segment."};

    for (size_t i = 0; i < LENGTH(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return !strchr(name, '/');
    return false;
}

void segments_remove(pid_t pid)
{
    char *path = xasprintf("/proc/%d/maps", pid);
    struct buffer maps = {0};
    struct error vanished;

    file_read(path, SIZE_MAX, &maps, &vanished);
    for (char *at = maps.data, *end;
         at && (at = strstr(at, " " FOLDER)) && (end = strchr(at, '\n')); at = end + 1) {
        *end = '\0';
        if (belongs_to_a_library(at + 1 + strlen(FOLDER)))
            unlink(at + 1);
    }
    buffer_release(&maps);
    free(path);
}

/* Only a file's sole user gets a lease on it, whichever namespaces the others are in. */
void segments_remove_unused(time_t since)
{
    DIR *folder = opendir(FOLDER);

    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        struct stat status;
        int fd = entry->d_type == DT_REG && belongs_to_a_library(entry->d_name)
                     ? openat(dirfd(folder), entry->d_name,
                              O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
                     : -1;

        if (fd < 0)
            continue;
        if (fstat(fd, &status) == 0 && status.st_uid == geteuid() && status.st_ctime >= since &&
            fcntl(fd, F_SETLEASE, F_WRLCK) == 0)
            unlinkat(dirfd(folder), entry->d_name, 0);
        close(fd);
    }
    if (folder)
        closedir(folder);
}
