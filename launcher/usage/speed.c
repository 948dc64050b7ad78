#include "launcher/usage/speed.h"

#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/quantity.h"

static const char *find_governor(const char *name)
{
    static const char *const governors[] = {"conservative", "ondemand",  "performance",
                                            "powersave",    "schedutil", "userspace"};

    for (size_t i = 0; i < LENGTH(governors); i++)
        if (strcasecmp(governors[i], name) == 0)
            return governors[i];
    return NULL;
}

static int parse_speed(const char *text, int64_t *speed, struct error *error)
{
    static const char *const names[] = {[-SPEED_LOW] = "low",
                                        [-SPEED_MEDIUM] = "medium",
                                        [-SPEED_HIGHM1] = "highm1",
                                        [-SPEED_HIGH] = "high"};
    int khz;

    for (*speed = SPEED_LOW; *speed >= SPEED_HIGH; --*speed)
        if (strcasecmp(names[-*speed], text) == 0)
            return 0;
    if (quantity_parse_int(text, 1, INT_MAX, &khz, error) < 0)
        return error_set(error, "'%s' is not a frequency in kHz, low, medium, highm1 or high",
                         text);
    *speed = khz;
    return 0;
}

/* A name and a number can only be compared on the node. */
static bool is_reversed(int64_t least, int64_t most)
{
    return (least > 0) == (most > 0) && llabs(least) > llabs(most);
}

static int parse_parts(const char *first, const char *second, const char *governor,
                       struct speed_request *request, struct error *error)
{
    if (!second && !governor && (request->governor = find_governor(first)))
        return 0;
    if (governor && !(request->governor = find_governor(governor)))
        return error_set(error,
                         "'%s' is not Conservative, OnDemand, Performance, PowerSave, SchedUtil or "
                         "UserSpace",
                         governor);
    bool is_userspace = governor && strcmp(request->governor, "userspace") == 0;
    if (parse_speed(first, second ? &request->least : &request->fixed, error) < 0)
        return second || governor ? -1 : error_set(error, "%s, nor a governor", error->text);
    if (!second) {
        if (governor && !is_userspace)
            return error_set(error, "the governor %s needs a range, such as low-high:%s", governor,
                             governor);
        request->least = request->most = governor ? request->fixed : SPEED_NONE;
        request->governor = find_governor("userspace");
        return 0;
    }
    if (parse_speed(second, &request->most, error) < 0)
        return -1;
    if (is_userspace)
        return error_set(error, "the governor %s takes one frequency, not a range", governor);
    if (is_reversed(request->least, request->most))
        return error_set(error, "the minimum %s is above the maximum %s", first, second);
    return 0;
}

int speed_parse(const char *text, struct speed_request *request, struct error *error)
{
    char *copy = xstrdup(text);
    char *governor = copy;
    char *second = strsep(&governor, ":");
    char *first = strsep(&second, "-");

    *request = (struct speed_request){0};
    int result = parse_parts(first, second, governor, request, error);
    free(copy);
    return result;
}

int64_t speed_resolve(int64_t speed, const int64_t *steps, size_t count)
{
    size_t at = 0;

    if (speed == SPEED_MEDIUM)
        at = (count - 1) / 2;
    else if (speed == SPEED_HIGHM1)
        at = count > 1 ? count - 2 : 0;
    else if (speed == SPEED_HIGH)
        at = count - 1;
    while (at < count - 1 && steps[at] < speed)
        at++;
    return steps[at];
}
