#include "launcher/site/warden/privacy.h"

#include <dirent.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/statvfs.h>

#define FOLDER "/dev/shm"
#define OWN_PREFIX "muster-"

int privacy_enter(struct error *error)
{
    struct statvfs shared;
    char options[64];

    if (statvfs(FOLDER, &shared) < 0)
        return error_system(error, "cannot find " FOLDER);
    snprintf(options, sizeof options, "mode=1777,size=%llu",
             (unsigned long long)shared.f_blocks * shared.f_frsize);
    if (unshare(CLONE_NEWNS | CLONE_NEWIPC) < 0 || mount(NULL, FOLDER, NULL, MS_SLAVE, NULL) < 0 ||
        mount("tmpfs", FOLDER, "tmpfs",
              MS_NOSUID | MS_NODEV | (shared.f_flag & ST_NOEXEC ? MS_NOEXEC : 0), options) < 0)
        return error_system(error, "cannot give a job a " FOLDER " of its own");
    return 0;
}

static bool has_files(void)
{
    DIR *folder = opendir(FOLDER);
    bool found = !folder;

    for (const struct dirent *entry; !found && (entry = readdir(folder));)
        found = strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
                strncmp(entry->d_name, OWN_PREFIX, strlen(OWN_PREFIX)) != 0;
    if (folder)
        closedir(folder);
    return found;
}

/* With these commands, the members below count the objects in use. */
bool privacy_has_remains(void)
{
    struct shm_info segments = {0};
    struct seminfo semaphores = {0};
    struct msginfo queues = {0};

    shmctl(0, SHM_INFO, (void *)&segments);
    semctl(0, 0, SEM_INFO, &semaphores);
    msgctl(0, MSG_INFO, (void *)&queues);
    return segments.used_ids > 0 || semaphores.semusz > 0 || queues.msgpool > 0 || has_files();
}
