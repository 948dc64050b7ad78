/* A node drawn with its ranks on their cores, beside their memory, devices and adapters. */
#pragma once

#include <hwloc.h>
#include <stdbool.h>

#include "base/buffer.h"
#include "topo/devices.h"
#include "topo/placement.h"

/* The topology, CPUs and devices are those of the placement's request. */
struct picture {
    const char *title;
    hwloc_topology_t topology;
    hwloc_const_bitmap_t usable;
    const struct devices *devices;
    const struct placement *placement;
    const int *ranks; /* job rank number of each local rank */
    int rank_count;
};

/* Appends lines of at most `columns` characters; fewer than 40 count as 40. Colour adds nothing
 * that the characters do not say. */
void picture_draw_text(const struct picture *picture, int columns, bool colour, struct buffer *out);

/* Appends one SVG document, with the pictures below each other. */
void picture_draw_svg(const struct picture *pictures, size_t count, struct buffer *out);
