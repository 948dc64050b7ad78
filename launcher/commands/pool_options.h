/* The options of `run`, `alloc`, `batch` and `farm` that speak to a pool. */
#pragma once

#include "launcher/options.h"

/* Their target is a request. */
extern const struct option_row pool_option_rows[];
