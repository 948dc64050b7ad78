/* The small text files of sysfs, procfs and cgroups, each named by a folder and a file in it. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* The content without trailing space, for the caller to free. NULL, with errno, on failure. */
char *knob_read(const char *folder, const char *name);

/* The number that a file holds, or -1. */
int64_t knob_number(const char *folder, const char *name);

/* The number after `key` and a space at the start of a line, or -1. The text may be NULL. */
int64_t knob_field(const char *text, const char *key);

/* Writes a line to a file that exists. Fails with errno. */
int knob_write(const char *folder, const char *name, const char *format, ...) PRINTF_LIKE(3, 4);
