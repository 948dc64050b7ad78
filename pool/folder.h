/* The pool's state folder, which one musterd on one host has at a time. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"

struct folder;

/* Makes it if need be, for its owner alone, and locks it. */
struct folder *folder_open(const char *path, struct error *error);
void folder_close(struct folder *folder);

/* The whole path of a file in it, which the caller frees, or with NULL its own. */
char *folder_path(const struct folder *folder, const char *name);

/* Writes POOL_ADDRESS_FILE, adding the host and the pid. Takes the reference. */
int folder_publish(struct folder *folder, json_t *address, struct error *error);

/* The pool exists no more, and another host may start it. */
void folder_withdraw(struct folder *folder);
void folder_remove(struct folder *folder);

/* Fails unless so many bytes would leave room for the results of running jobs. */
int folder_check_room(const struct folder *folder, size_t bytes, struct error *error);

/* A new object with the content of each file in POOL_OUTCOMES_FOLDER, by its name. */
json_t *folder_read_outcomes(const struct folder *folder);
void folder_drop_outcome(const struct folder *folder, const char *name);
