/* Assertions for programs that run as ranks. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define expect(condition)                                                                          \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: expected %s\n", __FILE__, __LINE__, #condition);               \
            exit(99);                                                                              \
        }                                                                                          \
    } while (0)

static inline int number(const char *text)
{
    expect(text);
    return (int)strtol(text, NULL, 10);
}
