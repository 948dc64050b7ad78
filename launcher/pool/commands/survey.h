/* Listings of all the clusters that a command is for. */
#pragma once

#include <jansson.h>

#include "base/error.h"

struct survey_taker {
    void (*take)(void *context, json_t *row);
    void *context;
    void (*begin)(void *context, const char *cluster); /* before each of several; or NULL */
};

/* As client_list(), and fails as clusters_each() does. Rows of several clusters have a "cluster".
 * For POOL_ACCT the central database gives what it has for good, and each cluster the rest. */
int survey_list(int type, json_t *body, const struct survey_taker *taker, struct error *error);
