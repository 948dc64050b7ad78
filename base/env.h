/* A process environment, held as a list of NAME=VALUE strings. */
#pragma once

#include "base/strv.h"

/* The value belongs to the list. NULL when the name is not set. */
const char *env_get(const struct strv *env, const char *name);

void env_set(struct strv *env, const char *name, const char *format, ...) PRINTF_LIKE(3, 4);

/* Sets one NAME=VALUE, or each of a list. */
void env_put(struct strv *env, const char *entry);
void env_merge(struct strv *env, const struct strv *entries);

/* Patterns form a NULL-terminated array. Each is a name, or the start of one followed by `*`. */
bool env_entry_matches(const char *entry, const char *const *patterns);
void env_remove(struct strv *env, const char *const *patterns);
