/* The one error convention.
 *
 * A function that can fail returns -1 or NULL, and takes a `struct error` in which it leaves a
 * sentence for the user. Running out of memory is no such failure: see memory.h.
 * Every *_destroy function accepts NULL.
 */
#pragma once

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

struct error {
    char text[1024];
};

/* Both return -1, and their arguments may include the error's present text. */
int error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Appends the description of errno, and keeps errno. */
int error_system(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Why getaddrinfo() has just returned that. Without a descriptor it would blame the name. */
const char *error_of_lookup(int problem);
