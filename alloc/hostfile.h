/* Host files in the forms of Open MPI, Hydra, PBS and scontrol, and Open MPI's rank files. */
#pragma once

#include "alloc/hosts.h"
#include "base/strv.h"

/* Adds the file's hosts. `names_ranks` tells whether it was a rank file, whose mentions are then
 * in rank order. An error gives the file and line. */
int hostfile_read(struct hosts *hosts, const char *path, bool *names_ranks, struct error *error);

/* The same for lines from file_read_lines(). The path is for messages. */
int hostfile_parse(struct hosts *hosts, const char *path, const struct strv *lines,
                   bool *names_ranks, struct error *error);
