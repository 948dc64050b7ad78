/* What every fuzz target includes. A target can neither start a process nor call a socket. */
#pragma once

#include <sanitizer/common_interface_defs.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define require(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            __sanitizer_report_error_summary("expected " #condition);                              \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* Ranges of up to a million names are legal, but expanding them would take all the time. */
bool fuzz_is_costly(const uint8_t *bytes, size_t size);

/* Likewise for ranks and tasks, from five digits on. Numbers of nine are refused at once. */
bool fuzz_has_costly_number(const uint8_t *bytes, size_t size);

/* Moves into a folder of that name, which is then the home and the only place to write. The
 * environment holds nothing else. */
void fuzz_enter(const char *folder);

/* Replaces a file there. */
void fuzz_put(const char *path, const void *bytes, size_t size);

/* Whether the text begins with that word and a space, which it then passes. */
bool fuzz_take(const char **text, const char *word);
