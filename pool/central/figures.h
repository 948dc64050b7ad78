/* What metrics.h serves. */
#pragma once

#include "pool/state.h"

/* In Prometheus's text format. The caller frees the result. */
char *figures_write(struct pool *pool);
