/* A growing run of bytes. A zeroed struct is empty; any content is followed by a NUL. */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
};

/* Returns the end of the content, with room behind it. Follow with buffer_commit(). */
char *buffer_reserve(struct buffer *buffer, size_t room);
void buffer_commit(struct buffer *buffer, size_t added);

void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Removes bytes from the front. */
void buffer_drop(struct buffer *buffer, size_t size);

/* The content as a string that the caller frees. The buffer is left empty. */
char *buffer_take(struct buffer *buffer);
void buffer_release(struct buffer *buffer);
