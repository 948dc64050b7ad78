#include "pool/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/memory.h"

void log_line(const char *format, ...)
{
    char when[32];
    va_list arguments;

    strftime(when, sizeof when, "%FT%T", localtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s musterd: %s\n", when, text);
    free(text);
}
