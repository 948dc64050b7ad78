/* What is wrong only because the hosts differ. */
#pragma once

#include <jansson.h>

/* Adds findings to an array of dossiers. */
void comparison_judge(const json_t *dossiers);
