/* The file behind a ledger: a JSON record for each living process, and turns for transactions. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* Returns a descriptor; `flags` may be O_CREAT. The last to close it removes the file. */
int slots_open(const char *path, int flags, struct error *error);
void slots_close(int fd, const char *path);

/* A new array of the other living holders' records; `earlier` is such a result, or NULL. Where
 * `lapsed` is given, it empties the slots of dead holders, and sets that if there were any. */
json_t *slots_read(int fd, int own_slot, const json_t *earlier, bool *lapsed);

/* Takes a slot first, if `own` is -1. Fails with errno. */
int slots_write(int fd, int *own, const json_t *record);
void slots_give_up(int fd, int own);

/* Waits for a turn, and fails with errno. One who keeps it for half a second is passed over. */
int slots_take_turn(int fd, off_t *taken);
bool slots_is_in_turn(int fd, off_t turn);
void slots_end_turn(int fd, off_t turn);
