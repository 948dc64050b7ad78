#include "base/quantity.h"

#include <ctype.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

#define DIGITS "0123456789"

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
    MAX_SECONDS = 10000 * DAY
};

int quantity_parse_int(const char *text, int least, int most, int *value, struct error *error)
{
    char *end;
    long long number = strtoll(text, &end, 10);

    if (!isdigit((unsigned char)text[*text == '-']) || *end || number < least || number > most)
        return error_set(error, "'%s' is not a whole number from %d to %d", text, least, most);
    *value = (int)number;
    return 0;
}

int quantity_parse_seconds(const char *text, double *seconds, struct error *error)
{
    static const char units[] = "smhd";
    static const int factors[] = {1, MINUTE, HOUR, DAY};
    char *end;
    double number = strtod(text, &end);
    const char *unit = *end ? strchr(units, tolower((unsigned char)*end)) : units;

    if (end == text || end != text + strspn(text, DIGITS ".") || !unit || (*end && end[1]) ||
        number * factors[unit - units] > MAX_SECONDS)
        return error_set(error, "'%s' is not a duration, such as 30, 0.5 or 10m", text);
    *seconds = number * factors[unit - units];
    return 0;
}

/* Reads up to three numbers between colons. Returns how many, or 0 when the text is anything else.
 */
static int read_clock(const char *text, double fields[3])
{
    for (int count = 0; count < 3; text++) {
        size_t length = strspn(text, DIGITS);

        if (length == 0 || length > 9)
            return 0;
        fields[count++] = (double)strtol(text, NULL, 10);
        text += length;
        if (*text != ':')
            return *text ? 0 : count;
    }
    return 0;
}

int quantity_parse_time_limit(const char *text, double *seconds, struct error *error)
{
    size_t digits = strspn(text, DIGITS);
    bool has_days = digits > 0 && text[digits] == '-';
    double fields[3] = {0};
    int count = read_clock(has_days ? text + digits + 1 : text, fields);

    if (strcasecmp(text, "unlimited") == 0 || strcasecmp(text, "infinite") == 0)
        *seconds = 0;
    else if (count == 3 || (count > 0 && has_days))
        *seconds = (has_days ? strtod(text, NULL) * DAY : 0) + fields[0] * HOUR +
                   fields[1] * MINUTE + fields[2];
    else if (count > 0)
        *seconds = fields[0] * MINUTE + fields[1];
    else if (!*text || !isalpha((unsigned char)text[strlen(text) - 1]) ||
             quantity_parse_seconds(text, seconds, error) < 0)
        return error_set(error, "'%s' is not a time limit, such as 10 (minutes), 1:30:00 or 45s",
                         text);
    if (*seconds > MAX_SECONDS)
        return error_set(error, "'%s' is more than %d days", text, MAX_SECONDS / DAY);
    return 0;
}

int quantity_parse_signal(const char *text, int *number, struct error *error)
{
    const char *name = text + (strncasecmp(text, "SIG", 3) == 0 ? 3 : 0);

    for (*number = 1; *number < SIGRTMIN; ++*number)
        if (sigabbrev_np(*number) && strcasecmp(sigabbrev_np(*number), name) == 0)
            return 0;
    if (quantity_parse_int(text, 1, SIGRTMAX, number, error) < 0)
        return error_set(error, "'%s' is not a signal", text);
    return 0;
}

char *quantity_signal_name(int number)
{
    const char *name = sigabbrev_np(number);

    return name ? xasprintf("SIG%s", name) : xasprintf("signal %d", number);
}
