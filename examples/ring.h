/* What the two ring examples share: their places in the first network table. */
#pragma once

#include <err.h>
#include <jansson.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    RING_SECONDS = 30
};

struct ring {
    json_t *document;
    uint64_t key;
    int rank;
    int size;
    const json_t *own; /* rows */
    const json_t *next;
    const json_t *previous;
};

/* What goes round, and what introduces a rank. Both numbers are big-endian. */
struct ring_message {
    uint64_t key;
    uint64_t value;
};

static inline const char *ring_variable(const char *name)
{
    const char *value = getenv(name);

    if (!value)
        errx(1, "%s is not set; start this with muster run --network=...", name);
    return value;
}

static inline int ring_number(const json_t *object, const char *name)
{
    return (int)json_integer_value(json_object_get(object, name));
}

static inline const char *ring_text(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));

    if (!text)
        errx(1, "the table has no \"%s\"; is --network right for this program?", name);
    return text;
}

/* SIGALRM ends a rank whose ring has not closed in time. Release the document at the end. */
static inline struct ring ring_join(void)
{
    json_error_t problem;
    struct ring ring = {json_load_file(ring_variable("MUSTER_NETWORK_TABLE"), 0, &problem)};

    if (!ring.document)
        errx(1, "cannot read the table: %s", problem.text);
    const json_t *rows =
        json_object_get(json_array_get(json_object_get(ring.document, "tables"), 0), "rows");
    ring.key = (uint64_t)json_integer_value(json_object_get(ring.document, "job_key"));
    ring.rank = (int)strtol(ring_variable("MUSTER_RANK"), NULL, 10);
    ring.size = (int)json_array_size(rows);
    if (ring.rank < 0 || ring.rank >= ring.size)
        errx(1, "the table has no row for rank %d", ring.rank);
    ring.own = json_array_get(rows, (size_t)ring.rank);
    ring.next = json_array_get(rows, (size_t)((ring.rank + 1) % ring.size));
    ring.previous = json_array_get(rows, (size_t)((ring.rank + ring.size - 1) % ring.size));
    alarm(RING_SECONDS);
    return ring;
}

/* Each rank has added 1 to the token. Returns the exit status. */
static inline int ring_leave(struct ring *ring, uint64_t token)
{
    int expected = ring->rank == 0 ? ring->size : ring->rank;

    if (token != (uint64_t)expected)
        errx(1, "rank %d got the token %llu", ring->rank, (unsigned long long)token);
    if (ring->rank == 0)
        printf("the token went round %d ranks on %s\n", ring->size,
               ring_text(ring->own, "adapter"));
    json_decref(ring->document);
    return 0;
}
