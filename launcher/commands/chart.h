/* A whole job's placement on idle nodes, and the three ways to show it. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "launcher/commands/atlas.h"

struct chart;

/* Deals and places the ranks as a launch would. Alike nodes are solved once. The arguments must
 * outlive the chart. */
struct chart *chart_create(struct request *request, const struct roster *roster,
                           const struct atlas *atlas, struct error *error);
void chart_destroy(struct chart *chart);

/* In the form of alloc/saved_plan.h. The caller checks the stream for errors. */
void chart_write_json(const struct chart *chart, FILE *out);

/* One picture for each set of alike nodes. */
void chart_draw_text(const struct chart *chart, int columns, bool colour, struct buffer *out);
void chart_draw_svg(const struct chart *chart, struct buffer *out);
