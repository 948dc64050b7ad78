/* For tests that time must grow no faster than the input. */
#pragma once

#include <time.h>

#include "tests/unit/unit.h"

static inline double least_cpu_seconds(void (*work)(int size), int size, int tries)
{
    double least = 0;

    for (int i = 0; i < tries; i++) {
        clock_t began = clock();

        work(size);
        double spent = (double)(clock() - began) / CLOCKS_PER_SEC;
        least = i == 0 || spent < least ? spent : least;
    }
    return least;
}

/* Twenty times the input may take a hundred times as long: its square would take four hundred. */
static inline void assert_linear(void (*work)(int size), int size)
{
    double small = least_cpu_seconds(work, size / 20, 2);
    double large = least_cpu_seconds(work, size, 1);

    if (large > 100 * small + 0.05)
        fail_msg("%d took %.3f s, but %d took %.3f s", size / 20, small, size, large);
}
