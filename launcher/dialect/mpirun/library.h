/* Whose MPI library a program names. Unlike launcher/job/linkage.h, this starts no process. */
#pragma once

#include "alloc/convention.h"

/* Open MPI's or Hydra's convention, or Muster's for a file that names neither library. */
enum convention library_find_manner(const char *path);
