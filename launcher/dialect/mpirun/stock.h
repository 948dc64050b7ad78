/* Lets the MPI libraries' own launchers work inside an allocation. */
#pragma once

#include "base/strv.h"

/* See surroundings_complete() in launcher/pool/surroundings.h. */
void stock_export(const char *folder, struct strv *env);
