/* A pool's figures for Prometheus, over HTTP. They name no user and no job. */
#pragma once

#include "pool/schedule/config.h"
#include "pool/state.h"

struct metrics;

struct metrics *metrics_create(struct pool *pool);
void metrics_destroy(struct metrics *metrics);

/* Listens where the configuration says, or nowhere. On failure it stays as it was. */
int metrics_configure(struct metrics *metrics, const struct config *config, struct error *error);
