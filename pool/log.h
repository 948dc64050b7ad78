/* musterd's log, which is its stderr. */
#pragma once

#include "base/error.h"

/* Writes one line, after the time unless it goes to the journal, which has its own. */
void log_line(const char *format, ...) PRINTF_LIKE(1, 2);
