#include "launcher/dialect/slurm/queries/times.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "launcher/pool/commands/cell.h"
#include "launcher/pool/commands/moment.h"

/* These two put a time into Muster's own words, which the caller frees; or return NULL. */
static char *translate_offset(const char *text)
{
    static const struct {
        const char *name;
        int seconds;
    } units[] = {
        {"seconds", 1}, {"minutes", 60}, {"hours", 3600}, {"days", 86400}, {"weeks", 604800}};
    const char *sign = text + strcspn(text, "+-");
    char *unit;

    if (!isalpha((unsigned char)*text) || !*sign || !isdigit((unsigned char)sign[1]))
        return NULL;
    double count = strtod(sign + 1, &unit);
    for (size_t i = 0; i < LENGTH(units); i++)
        if (strncasecmp(units[i].name, unit, strlen(unit)) == 0)
            return xasprintf("%.*s%.0fs", (int)(sign + 1 - text), text, count * units[i].seconds);
    return NULL;
}

static char *translate_date(const char *text, double now)
{
    static const char *const forms[] = {
        "%m/%d/%y-%H:%M:%S", "%m/%d/%y-%H:%M", "%m/%d-%H:%M:%S", "%m/%d-%H:%M", "%m/%d/%y", "%m/%d",
        "%m.%d.%y",          "%m.%d",          "%m%d%y",         "%m%d"};
    struct tm today;

    if (strcasecmp(text, "midnight") == 0 || strcasecmp(text, "noon") == 0)
        return xstrdup(strcasecmp(text, "noon") == 0 ? "12:00" : "today");
    localtime_r(&(time_t){(time_t)now}, &today);
    for (size_t i = 0; i < LENGTH(forms); i++) {
        struct tm time = {.tm_year = today.tm_year};
        const char *rest = strptime(text, forms[i], &time);

        if (rest && !*rest)
            return xasprintf("%d-%d-%dT%d:%d:%d", time.tm_year + 1900, time.tm_mon + 1,
                             time.tm_mday, time.tm_hour, time.tm_min, time.tm_sec);
    }
    return NULL;
}

char *times_translate(const char *text, double now)
{
    char *own = translate_offset(text);

    if (!own)
        own = translate_date(text, now);
    return own ? own : xstrdup(text);
}

int times_parse(const char *text, double now, double *moment, struct error *error)
{
    char *own = times_translate(text, now);
    int result = moment_parse(own, now, moment, error);

    free(own);
    return result < 0
               ? error_set(error, "'%s' is not a time such as now-2hours or 2030-01-31T14:00", text)
               : 0;
}

char *times_spell(double moment)
{
    json_t *value = json_real(moment);
    char *text = cell_format(CELL_TIME, value);

    json_decref(value);
    return text;
}
