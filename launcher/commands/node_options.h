/* The options of `muster run` that say what ranks get of their node, and what is measured there. */
#pragma once

#include "launcher/options.h"

/* Their target is a request. */
extern const struct option_row node_option_rows[];
