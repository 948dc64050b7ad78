/* A list that owns its strings. A zeroed struct is empty; any items are followed by a NULL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

struct strv {
    char **items;
    size_t count;
    size_t capacity;
};

void strv_add(struct strv *list, const char *text);
void strv_addf(struct strv *list, const char *format, ...) PRINTF_LIKE(2, 3);

/* Takes ownership of the text. */
void strv_adopt(struct strv *list, char *text);

/* Copies a NULL-terminated array, which may itself be NULL. */
void strv_add_all(struct strv *list, char *const *items);

/* Adds each non-empty piece of the text between separators. A NULL text has none. */
void strv_split(struct strv *list, const char *text, const char *separators);

bool strv_contains(const struct strv *list, const char *text);

/* The caller frees the result. */
char *strv_join(const struct strv *list, const char *separator);
void strv_release(struct strv *list);
