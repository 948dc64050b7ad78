/* Whole files, and text files as people save them. */
#pragma once

#include <stddef.h>

#include "base/buffer.h"
#include "base/strv.h"

#define FILE_NOT_TEXT "is not plain text; if it is UTF-16, save it as UTF-8"

enum {
    FILE_MAX_TEXT = 64 << 20
};

/* Appends what is left in a descriptor, up to `limit` bytes. Fails with errno. */
int file_read_fd(int fd, size_t limit, struct buffer *content);

/* Appends the first `limit` bytes of a file. */
int file_read(const char *path, size_t limit, struct buffer *content, struct error *error);

/* Appends a file's lines, empty ones included, without a byte-order mark, line ends (LF, CRLF or
 * CR) or surrounding space. No-break spaces count as spaces. */
int file_read_lines(const char *path, struct strv *lines, struct error *error);

/* The length of the byte-order mark that a line begins with, or 0. Files that were joined with cat
 * have one at the start of each piece. */
size_t file_measure_mark(const char *text);

/* Writes everything, waiting even where the descriptor is non-blocking. Fails with errno. */
int file_write_fd(int fd, const void *data, size_t size);

/* Writes a file that only its owner can read, and that appears whole or not at all. */
int file_replace(const char *path, const void *data, size_t size, struct error *error);

/* Opens a new file that has no name in the folder. Fails with errno. */
int file_open_nameless(const char *folder);

/* Makes the folders that lead to a file, for their owner alone. */
void file_make_parents(const char *path);

/* The path of muster/NAME in the user's state folder. The caller frees it. */
char *file_state_path(const char *name);

/* The path of a hardware fact under /sys or /proc, below MUSTER_SYSROOT where that is set.
 * The caller frees the result. */
char *file_system_path(const char *format, ...) PRINTF_LIKE(1, 2);

/* Finds an executable as a shell would, from `directory`; a NULL `search_path` is the system's.
 * Fails with errno. The caller frees the result. */
char *file_find_program(const char *name, const char *search_path, const char *directory);
