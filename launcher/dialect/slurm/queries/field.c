#include "launcher/dialect/slurm/queries/field.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "base/wire.h"
#include "launcher/pool/commands/cell.h"

enum {
    HOUR = 3600,
    DAY = 24 * HOUR
};

json_t *field_value(const struct field *field, const json_t *row)
{
    json_t *value = field->derive ? field->derive(field, row)
                    : field->key  ? json_incref(json_object_get(row, field->key))
                                  : NULL;

    return json_is_null(value) ? NULL : value;
}

static char *format_time(time_t seconds, const char *format)
{
    char text[128] = "";
    struct tm local;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    if (localtime_r(&seconds, &local) && strftime(text, sizeof text, format, &local) == 0)
        *text = '\0';
#pragma GCC diagnostic pop
    return xstrdup(text);
}

static char *format_duration(long long seconds, bool in_full)
{
    if (seconds >= DAY)
        return xasprintf("%lld-%02lld:%02lld:%02lld", seconds / DAY, seconds / HOUR % 24,
                         seconds / 60 % 60, seconds % 60);
    if (seconds >= HOUR || in_full)
        return xasprintf("%0*lld:%02lld:%02lld", in_full ? 2 : 1, seconds / HOUR, seconds / 60 % 60,
                         seconds % 60);
    return xasprintf("%lld:%02lld", seconds / 60, seconds % 60);
}

/* A unit fits while it leaves a whole number, or a half. */
static char *format_size(double bytes, int power, char unit)
{
    static const char units[] = "BKMGTP";
    double number = ceil(ldexp(bytes, -10 * power));

    for (; !unit && units[power + 1] && number >= 1024 && fmod(number, 512) == 0; power++)
        number /= 1024;
    if (unit && unit != FIELD_UNIT_UNCONVERTED) {
        int wanted = (int)(strchr(units, unit) - units);

        number = ldexp(number, 10 * (power - wanted));
        power = wanted;
    }
    return xasprintf("%.*f%.*s", number == floor(number) ? 0 : 2, number, number > 0,
                     units + power);
}

static char *format_number(enum field_kind kind, double number, char unit)
{
    long long whole = (long long)fmax(fmin(number, 1e15), -1e15);
    const char *format;

    switch (kind) {
    case FIELD_TIME:
        format = getenv("SLURM_TIME_FORMAT");
        return format_time(whole, format && strchr(format, '%') ? format : "%Y-%m-%dT%H:%M:%S");
    case FIELD_SPAN:
    case FIELD_CLOCK:
        return format_duration(whole, kind == FIELD_CLOCK);
    case FIELD_CPU_TIME:
        return number >= HOUR || number <= 0
                   ? format_duration(whole, true)
                   : xasprintf("%02lld:%02lld.%03lld", whole / 60, whole % 60,
                               (long long)(number * 1000) % 1000);
    case FIELD_MINUTES:
        return xasprintf("%.0f", ceil(number / 60));
    case FIELD_MEMORY:
    case FIELD_RSS:
        return format_size(number, kind == FIELD_RSS ? 1 : 2, unit);
    case FIELD_MEGABYTES:
        return xasprintf("%lld", whole / (1 << 20));
    case FIELD_LOAD:
        return xasprintf("%.2f", number);
    default:
        return xasprintf("%lld", whole);
    }
}

char *field_format(const struct field *field, const json_t *value, char unit)
{
    if (json_is_number(value))
        return format_number(field->kind, json_number_value(value), unit);
    char *bytes = wire_to_text(value);
    char *text = bytes ? cell_tame(bytes) : xstrdup(field->absent ? field->absent : "");

    free(bytes);
    return text;
}

char *field_text(const struct field *field, const json_t *row, char unit)
{
    json_t *value = field_value(field, row);
    char *text = field_format(field, value, unit);

    json_decref(value);
    return text;
}

void field_print_date(void)
{
    char *text = format_time(time(NULL), "%a %b %d %H:%M:%S %Y");

    puts(text);
    free(text);
}

void field_print_record(const struct field *fields, const json_t *row, bool on_one_line)
{
    const char *before = "";

    for (const struct field *field = fields; field->name; field++) {
        json_t *value = field_value(field, row);

        if (*field->name == '\n') {
            before = on_one_line ? " " : "\n   ";
        } else if (value || field->absent) {
            char *text = field_format(field, value, FIELD_UNIT_FITTING);

            printf("%s%s=%s", before, field->name, text);
            before = " ";
            free(text);
        }
        json_decref(value);
    }
    puts(on_one_line ? "" : "\n");
}
