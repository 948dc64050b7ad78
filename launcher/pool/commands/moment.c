#include "launcher/pool/commands/moment.h"

#include <stdbool.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "base/quantity.h"

double moment_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static struct tm midnight(double now, int days_on)
{
    struct tm day;

    localtime_r(&(time_t){(time_t)now}, &day);
    return (struct tm){.tm_year = day.tm_year,
                       .tm_mon = day.tm_mon,
                       .tm_mday = day.tm_mday + days_on,
                       .tm_isdst = -1};
}

static bool read_calendar(const char *text, double now, double *moment)
{
    static const char *const forms[] = {
        "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M",
        "%Y-%m-%d",          "%H:%M:%S",          "%H:%M"};

    for (size_t i = 0; i < LENGTH(forms); i++) {
        struct tm time = midnight(now, 0);
        struct tm zone = {0};
        const char *rest = strptime(text, forms[i], &time);
        const char *end = rest && *rest ? strptime(rest, "%z", &zone) : rest;
        int day = time.tm_mday;

        if (!end || *end)
            continue;
        *moment = (double)(*rest ? timegm(&time) - zone.tm_gmtoff : mktime(&time));
        return time.tm_mday == day && *moment > 0; /* the 30th of February has moved */
    }
    return false;
}

int moment_parse(const char *text, double now, double *moment, struct error *error)
{
    static const char *const words[] = {"now", "today", "tomorrow"};
    const char *sign = text + strcspn(text, "+-");

    for (int i = 0; i < (int)LENGTH(words); i++) {
        struct tm day = midnight(now, i - 1);
        double offset = 0;

        if (strlen(words[i]) != (size_t)(sign - text) ||
            strncasecmp(text, words[i], strlen(words[i])) != 0)
            continue;
        if (*sign && quantity_parse_time_limit(sign + 1, &offset, error) < 0)
            return -1;
        *moment = (i == 0 ? now : (double)mktime(&day)) + (*sign == '-' ? -offset : offset);
        return 0;
    }
    return read_calendar(text, now, moment)
               ? 0
               : error_set(error, "'%s' is not a time such as now, now+1h or 2030-01-31T14:00",
                           text);
}

int moment_parse_coming(const char *text, double now, double *moment, struct error *error)
{
    struct tm tomorrow = midnight(now, 1);

    if (moment_parse(text, now, moment, error) < 0)
        return -1;
    return *moment < now && !text[strspn(text, "0123456789:")]
               ? moment_parse(text, (double)mktime(&tomorrow), moment, error)
               : 0;
}
