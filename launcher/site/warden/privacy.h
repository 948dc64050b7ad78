/* What jobs can leave in the kernel's memory is a guard's own, and so ends with it: the files of
 * /dev/shm, and IPC objects. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* For this process and its later children. All other mounts spread as they did before. */
int privacy_enter(struct error *error);

/* Whether a job has left a file or a System V object there. Muster's own files do not count. */
bool privacy_has_remains(void);
