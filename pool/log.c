#include "pool/log.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"

/* systemd names the stream by its device and inode, since the variable is inherited. */
static bool is_journal(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char own[48];

    if (!stream || fstat(STDERR_FILENO, &status) < 0)
        return false;
    snprintf(own, sizeof own, "%llu:%llu", (unsigned long long)status.st_dev,
             (unsigned long long)status.st_ino);
    return strcmp(stream, own) == 0;
}

void log_line(const char *format, ...)
{
    char when[32];
    va_list arguments;

    strftime(when, sizeof when, "%FT%T", localtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    for (char *at = text; *at; at++)
        if (iscntrl((unsigned char)*at))
            *at = ' ';
    if (is_journal())
        fprintf(stderr, "%s\n", text);
    else
        fprintf(stderr, "%s musterd: %s\n", when, text);
    free(text);
}
