/* What --cpu-freq asks for, and what that means for a CPU with given frequencies. All pure. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* A speed is a number of kHz, or one of these. */
enum {
    SPEED_NONE = 0,
    SPEED_LOW = -1,
    SPEED_MEDIUM = -2,
    SPEED_HIGHM1 = -3,
    SPEED_HIGH = -4,
};

struct speed_request {
    int64_t fixed;
    int64_t least;
    int64_t most;
    const char *governor; /* static, in the kernel's spelling; NULL to keep the present one */
};

/* srun's forms, in any case: SPEED, GOVERNOR, SPEED-SPEED, SPEED-SPEED:GOVERNOR and
 * SPEED:UserSpace, which sets the limits too. */
int speed_parse(const char *text, struct speed_request *request, struct error *error);

/* Picks from one or more frequencies in rising order. A number is rounded up, as far as they go. */
int64_t speed_resolve(int64_t speed, const int64_t *steps, size_t count);
